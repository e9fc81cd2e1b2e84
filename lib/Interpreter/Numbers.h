// Rounding, encoding and combining `Element`s.
#pragma once

#include "Element.h"

#include "tile/Dialect/Tile/IR/Ops.h"

#include <cstdint>
#include <span>

namespace tile::interpreter {

/// An element type, in a form that is quick to consult.
class Format {
public:
  /// Of a scalar, or of the elements of a tile.
  explicit Format(mlir::Type type);

  bool isFloat() const { return fractionBits != 0; }
  int width() const { return bits; }
  int bytes() const { return (bits + 7) / 8; }
  /// Turns a sign-extended integer into a zero-extended one.
  uint64_t mask() const { return ~uint64_t(0) >> (64 - bits); }

  /// Wraps integers, and rounds floats to the nearest, ties to even.
  void narrow(std::span<Element> elements) const;
  Element narrow(Element element) const;

  /// To and from the bits in memory. A NaN keeps its payload.
  uint64_t encode(Element element) const;
  Element decode(uint64_t encoding) const;

  /// A double that narrows as `rounded + error` would, where `error` is what
  /// was lost in rounding to a double.
  double avoidDoubleRounding(double rounded, double error) const;
  /// A double that narrows as `integer` would.
  double fromInteger(__int128 integer) const;

  /// Stands for an undefined value, and is meant to be noticed.
  Element poison() const;

private:
  int bias() const { return (1 << (bits - fractionBits - 2)) - 1; }
  double round(double value) const;

  int bits = 64;
  int fractionBits = 0;
};

/// IEEE 754's: they pass NaN on, and -0 is less than 0.
double maximum(double a, double b);
double minimum(double a, double b);

/// The result is yet to be narrowed.
Element combine(Combiner combiner, const Format &format, Element a, Element b);

} // namespace tile::interpreter
