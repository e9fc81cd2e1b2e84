// How the interpreter holds numbers.
//
// Every element takes 64 bits, whatever its type: an integer is sign-extended
// (so a true `i1` is -1), and a float is the double of the same value. An
// operation computes on these and then narrows its result to its type, once.
// For instance `arith.mulf` on `bf16` is
//
//   1.0078125 * 1.0078125 = 1.01568603515625, narrowed to 1.015625
//
// A double has more than twice the digits of an `f32`, so sums, products,
// quotients and square roots come out correctly rounded.
#pragma once

#include <cstdint>

namespace tile::interpreter {

union Element {
  int64_t integer;
  double real;
};

} // namespace tile::interpreter
