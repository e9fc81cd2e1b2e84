// The elementary functions, as formulas on `f32` or `f64` terms.
//
// None of them branches, since the lanes of a warp run together, and none
// calls a library, since a call in a kernel serializes its matrix instructions.
// Each takes IEEE 754's special values and subnormal operands.
#pragma once

#include "Term.h"

namespace tile::expansion {

/// It matters to `f32` only.
enum class Accuracy : uint8_t {
  /// The hardware's approximation, bare.
  Fast,
  /// Of a quotient: a product with the reciprocal, over the whole range.
  Reciprocal,
  /// A few ulps, or half of one for a quotient. Subnormal results may be
  /// flushed.
  Default,
  /// A few ulps, with subnormal results.
  Exact,
};

// Exponentials.cpp
Term exp(Term x, Accuracy accuracy);
Term exp2(Term x, Accuracy accuracy);
Term tanh(Term x, Accuracy accuracy);
Term erf(Term x, Accuracy accuracy);
/// exp(x + tail), for a tail of the size of x's last few places.
Term expOfSum(Term x, Term tail, Accuracy accuracy);

// Logarithms.cpp
Term log(Term x, Accuracy accuracy);
Term log2(Term x, Accuracy accuracy);
Term log1p(Term x, Accuracy accuracy);
Term pow(Term x, Term y, Accuracy accuracy);

// Trigonometry.cpp
Term sin(Term x, Accuracy accuracy);
Term cos(Term x, Accuracy accuracy);

// Quotients.cpp
Term sqrt(Term x, Accuracy accuracy);
Term rsqrt(Term x, Accuracy accuracy);
Term divide(Term a, Term b, Accuracy accuracy);
/// 1 / x, for an `x` that is neither tiny nor huge.
Term plainReciprocal(Term x);

// Remainder.cpp
/// With the sign of `a`, as C's `fmod`.
Term remainder(Term a, Term b, Accuracy accuracy);

inline bool isSingle(Term x) { return x.width() == 32; }

inline bool isFastSingle(Term x, Accuracy accuracy) {
  return isSingle(x) && accuracy == Accuracy::Fast;
}

/// Horner's rule, on the coefficients for `x`'s type.
inline Term polynomial(Term x, llvm::ArrayRef<double> forSingle,
                       llvm::ArrayRef<double> forDouble) {
  llvm::ArrayRef<double> coefficients = isSingle(x) ? forSingle : forDouble;
  Term sum = coefficients.back();
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = fma(sum, x, coefficient);
  return sum;
}

/// A constant to twice the precision of some float type.
struct SplitConstant {
  double high, low;

  /// The same number, split for `x`'s type.
  SplitConstant like(Term x) const {
    double head = isSingle(x) ? static_cast<float>(high) : high;
    return {head, (high - head) + low};
  }
};

inline constexpr SplitConstant ln2 = {0.6931471805599453,
                                      2.3190468138462996e-17};
inline constexpr SplitConstant halfPi = {1.5707963267948966,
                                         6.123233995736766e-17};

/// Adding this to a float of moderate size rounds it to an integer, which is
/// then in the low bits of the sum's encoding.
inline double roundingAnchor(Term x) {
  return std::ldexp(1.5, x.fractionBits());
}

} // namespace tile::expansion
