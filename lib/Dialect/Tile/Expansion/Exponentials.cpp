// exp and exp2, and the functions that approach 1 exponentially.

#include "Coefficients.h"
#include "Functions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <numbers>

using namespace mlir;
using std::numbers::log2e;

namespace tile::expansion {

/// 2^k exp(r) in `f64`, for a small r and `anchored` = k + `roundingAnchor`.
static Term scaledExp(Term anchored, Term r) {
  Term series = fma(fma(polynomial(r, {}, coefficients::exp64), r, 1), r, 1);
  // Two factors reach both subnormals and infinity.
  Term k = bitsOf(anchored) - std::bit_cast<int64_t>(roundingAnchor(r));
  Term half = k >> 1;
  auto powerOfTwo = [&](Term exponent) {
    return fromBits((exponent + r.bias()) << r.fractionBits(), r.element());
  };
  Term scaled = series * powerOfTwo(half);
  return scaled * powerOfTwo(k - half);
}

/// x - k ln 2.
static Term subtractLn2(Term x, Term k) {
  auto [high, low] = ln2.like(x);
  return fma(k, -low, fma(k, -high, x));
}

static Term expOfDouble(Term x, std::optional<Term> tail) {
  Term bounded = clamp(x, -750, 750);
  Term anchored = fma(bounded, log2e, roundingAnchor(x));
  Term r = subtractLn2(bounded, anchored - roundingAnchor(x));
  return scaledExp(anchored, tail ? select(bounded == x, r + *tail, r) : r);
}

/// 2^t (1 + r) in `f32`. Where 2^t is 0 or infinite, r may be anything.
static Term correctedExp2(Term t, std::optional<Term> r, Accuracy accuracy) {
  auto flushing = [&](Term exponent) {
    Term power = approx(Approximation::Exp2, exponent);
    return r ? select(abs(exponent) < 128, fma(power, *r, power), power)
             : power;
  };
  if (accuracy != Accuracy::Exact)
    return flushing(t);
  Term isTiny = t < -126;
  Term power = flushing(select(isTiny, t + 64, t));
  return select(isTiny, power * 0x1p-64, power);
}

Term exp(Term x, Accuracy accuracy) {
  if (!isSingle(x))
    return expOfDouble(x, std::nullopt);
  // Rounding t would cost an ulp for each unit of x, so r keeps what t loses.
  Term t = x * log2e;
  if (accuracy == Accuracy::Fast)
    return approx(Approximation::Exp2, t);
  Term r =
      accuracy == Accuracy::Exact ? subtractLn2(x, t) : fma(t, -ln2.high, x);
  return correctedExp2(t, r, accuracy);
}

Term expOfSum(Term x, Term tail, Accuracy accuracy) {
  if (!isSingle(x))
    return expOfDouble(x, tail);
  Term t = x * log2e;
  return correctedExp2(t, subtractLn2(x, t) + tail, accuracy);
}

Term exp2(Term x, Accuracy accuracy) {
  if (isSingle(x))
    return correctedExp2(x, std::nullopt, accuracy);
  Term bounded = clamp(x, -1100, 1100);
  Term anchored = bounded + roundingAnchor(x);
  return scaledExp(anchored,
                   (bounded - (anchored - roundingAnchor(x))) * ln2.high);
}

Term tanh(Term x, Accuracy accuracy) {
  if (isFastSingle(x, accuracy))
    return approx(Approximation::Tanh, x);
  Term square = x * x;
  Term series = polynomial(square, coefficients::tanh32, coefficients::tanh64);
  Term near = x * fma(series, square, 1);

  // The larger the exponential's error, the less of it reaches the result.
  Term size = abs(x);
  Term growth = exp2(size * (2 * log2e), Accuracy::Fast);
  Term far = copysign(fma(plainReciprocal(growth + 1), -2, 1), x);
  return select(size >= 0.625, far, near);
}

Term erf(Term x, Accuracy) {
  Term near = x * polynomial(x * x, coefficients::erf32, coefficients::erf64);

  // Beyond its interval, the polynomial for `f32` goes on falling.
  Term size = abs(x);
  Term bounded = isSingle(x) ? size : apply<arith::MinimumFOp>(size, 6);
  Term exponent =
      polynomial(bounded, coefficients::erfc32, coefficients::erfc64);
  Term far = copysign(1 - exp2(exponent, Accuracy::Fast), x);
  return select(size >= 0.875, far, near);
}

} // namespace tile::expansion
