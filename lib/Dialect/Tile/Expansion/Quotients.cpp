// Division and square roots. The hardware's approximations flush subnormals,
// so operands near the ends of the range are scaled by a power of two first.

#include "Functions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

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
/// Dividing is multiplying by `scale`, if there is one, and then by `factor`.
struct Divisor {
  std::optional<Term> scale;
  Term factor;
};
} // namespace

static Divisor invert(Term b, Accuracy accuracy) {
  // A row's divisor is inverted once, before it is spread along the row.
  Operation *spread = b.value().getDefiningOp();
  if (isa_and_nonnull<BroadcastOp, SplatOp>(spread) &&
      !spread->getOperand(0).getDefiningOp<ArefGetOp>()) {
    auto respread = [&](Term x) {
      return isa<SplatOp>(spread) ? x.emit<SplatOp>(b.type(), x.value())
                                  : x.emit<BroadcastOp>(b.type(), x.value());
    };
    auto [scale, factor] = invert(b.beside(spread->getOperand(0)), accuracy);
    return {llvm::transformOptional(scale, respread), respread(factor)};
  }

  if (APFloat constant(0.0F);
      matchPattern(b.value(), m_ConstantFloat(&constant)))
    if (float factor = 1 / constant.convertToFloat(); std::isnormal(factor))
      return {std::nullopt, b.like(factor)};
  if (accuracy == Accuracy::Fast)
    return {std::nullopt, plainReciprocal(b)};

  Term size = abs(b);
  Term scale = select(size > 0x1p126, 0.25, b.like(1));
  scale = select(size < 0x1p-126, 0x1p24, scale);
  return {scale, plainReciprocal(b * scale)};
}

Term divide(Term a, Term b, Accuracy accuracy) {
  if (staysIEEE(a, accuracy))
    return a / b;
  auto [scale, factor] = invert(b, accuracy);
  return (scale ? a * *scale : a) * factor;
}

} // namespace tile::expansion
