// Division and square roots. The hardware's approximations flush subnormals,
// so operands near the ends of the range are scaled by a power of two first.

#include "Functions.h"

#include "tile/Analysis/Ranges.h"
#include "tile/Analysis/Spread.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace tile::expansion {

static bool staysIEEE(Term x, Accuracy accuracy) {
  return !isSingle(x) || accuracy == Accuracy::Exact;
}

Term plainReciprocal(Term x) {
  return isSingle(x) ? approx(Approximation::Reciprocal, x) : 1 / x;
}

Term rsqrt(Term x, Accuracy accuracy) {
  if (!isSingle(x))
    return 1 / apply<math::SqrtOp>(x);
  if (accuracy == Accuracy::Fast)
    return approx(Approximation::Rsqrt, x);
  Term isTiny = x < 0x1p-126;
  Term result = approx(Approximation::Rsqrt, select(isTiny, x * 0x1p24, x));
  return select(isTiny, result * 0x1p12, result);
}

Term sqrt(Term x, Accuracy accuracy) {
  if (staysIEEE(x, accuracy))
    return apply<math::SqrtOp>(x);
  if (accuracy == Accuracy::Fast)
    return plainReciprocal(rsqrt(x, accuracy));
  Term isTiny = x < 0x1p-64;
  Term scaled = select(isTiny, x * 0x1p64, x);
  Term inverse = approx(Approximation::Rsqrt, scaled);
  Term root = scaled * inverse;
  // A step of Newton's method makes the root of a perfect square exact.
  Term residual = fma(-root, root, scaled);
  root = fma(residual, inverse * 0.5, root);
  root = select(isTiny, root * 0x1p-32, root);
  return select((x == 0) | (x == HUGE_VAL), x, root);
}

namespace {
/// A quotient is `a * scale / scaled`, which is about `a * scale * reciprocal`.
struct Divisor {
  std::optional<Term> scale;
  Term scaled, reciprocal;
};
} // namespace

/// Between these, a divisor leaves room for its reciprocal and for a residual.
constexpr double leastDivisor = 0x1p-64, mostDivisor = 0x1p64;

static Divisor invert(Term b, Accuracy accuracy) {
  // A row's divisor is inverted once, before it is spread along the row.
  Operation *spread = b.value().getDefiningOp();
  if (isa_and_nonnull<BroadcastOp, SplatOp>(spread) &&
      !spread->getOperand(0).getDefiningOp<ArefGetOp>()) {
    auto respread = [&](Term x) {
      return isa<SplatOp>(spread) ? x.emit<SplatOp>(b.type(), x.value())
                                  : x.emit<BroadcastOp>(b.type(), x.value());
    };
    auto [scale, scaled, reciprocal] =
        invert(b.beside(spread->getOperand(0)), accuracy);
    return {llvm::transformOptional(scale, respread), respread(scaled),
            respread(reciprocal)};
  }

  FloatRange range = FloatRange::of(b.value());
  bool isUsual = range.leastMagnitude() >= leastDivisor &&
                 range.magnitude() <= mostDivisor;
  if (isUsual && constantOf(b.value()))
    return {std::nullopt, b, b.like(1 / range.min)};
  if (isUsual || accuracy == Accuracy::Fast)
    return {std::nullopt, b, plainReciprocal(b)};

  Term size = abs(b);
  Term scale = select(size > mostDivisor, 1 / mostDivisor, b.like(1));
  scale = select(size < leastDivisor, 1 / leastDivisor, scale);
  Term scaled = b * scale;
  return {scale, scaled, plainReciprocal(scaled)};
}

Term divide(Term a, Term b, Accuracy accuracy) {
  if (staysIEEE(a, accuracy))
    return a / b;
  auto [scale, divisor, reciprocal] = invert(b, accuracy);
  Term dividend = scale ? a * *scale : a;
  Term estimate = dividend * reciprocal;
  if (accuracy != Accuracy::Default)
    return estimate;
  // The residual is exact, so this leaves an error of a millionth of an ulp
  // before the rounding. It makes NaN of infinities, and loses a zero's sign.
  Term corrected = fma(fma(-estimate, divisor, dividend), reciprocal, estimate);
  return select(estimate.emit<arith::CmpFOp>(arith::CmpFPredicate::ONE,
                                             corrected.value(),
                                             estimate.value()),
                corrected, estimate);
}

} // namespace tile::expansion
