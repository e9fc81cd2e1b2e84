// The `math` dialect. A function is the C library's on doubles, rounded once.

#include "Semantics.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <bit>
#include <cmath>

using namespace mlir;
using namespace mlir::math;
using namespace tile;
using namespace tile::interpreter;

static void runFma(FmaOp op, Frame &frame) {
  Format format(op.getType());
  if (format.width() == 64)
    return map(op, frame,
               [](double a, double b, double c) { return std::fma(a, b, c); });
  map(op, frame, [&](double a, double b, double c) {
    // The product is exact, and Knuth's two-sum recovers what the sum loses.
    double product = a * b, sum = product + c, part = sum - product;
    return format.avoidDoubleRounding(sum,
                                      (product - (sum - part)) + (c - part));
  });
}

static void runLeadingZeros(CountLeadingZerosOp op, Frame &frame) {
  int width = Format(op.getType()).width();
  map(op, frame, [=](uint64_t a) { return width - std::bit_width(a); });
}

static void runTrailingZeros(CountTrailingZerosOp op, Frame &frame) {
  int width = Format(op.getType()).width();
  map(op, frame,
      [=](uint64_t a) { return std::min(width, std::countr_zero(a)); });
}

void interpreter::defineMath(Semantics &s) {
  using Unary = double (*)(double);
  using Binary = double (*)(double, double);
  s.elementwise<AcosOp>(Unary(std::acos));
  s.elementwise<AcoshOp>(Unary(std::acosh));
  s.elementwise<AsinOp>(Unary(std::asin));
  s.elementwise<AsinhOp>(Unary(std::asinh));
  s.elementwise<AtanOp>(Unary(std::atan));
  s.elementwise<Atan2Op>(Binary(std::atan2));
  s.elementwise<AtanhOp>(Unary(std::atanh));
  s.elementwise<CbrtOp>(Unary(std::cbrt));
  s.elementwise<CosOp>(Unary(std::cos));
  s.elementwise<CoshOp>(Unary(std::cosh));
  s.elementwise<ErfOp>(Unary(std::erf));
  s.elementwise<ErfcOp>(Unary(std::erfc));
  s.elementwise<ExpOp>(Unary(std::exp));
  s.elementwise<Exp2Op>(Unary(std::exp2));
  s.elementwise<ExpM1Op>(Unary(std::expm1));
  s.elementwise<LogOp>(Unary(std::log));
  s.elementwise<Log10Op>(Unary(std::log10));
  s.elementwise<Log1pOp>(Unary(std::log1p));
  s.elementwise<Log2Op>(Unary(std::log2));
  s.elementwise<PowFOp>(Binary(std::pow));
  s.elementwise<RsqrtOp>(+[](double a) { return 1 / std::sqrt(a); });
  s.elementwise<SinOp>(Unary(std::sin));
  s.elementwise<SinhOp>(Unary(std::sinh));
  s.elementwise<SqrtOp>(Unary(std::sqrt));
  s.elementwise<TanOp>(Unary(std::tan));
  s.elementwise<TanhOp>(Unary(std::tanh));

  s.elementwise<AbsFOp>(Unary(std::fabs));
  s.elementwise<CopySignOp>(Binary(std::copysign));
  s.elementwise<CeilOp>(Unary(std::ceil));
  s.elementwise<FloorOp>(Unary(std::floor));
  s.elementwise<RoundOp>(Unary(std::round));
  s.elementwise<RoundEvenOp>(Unary(std::nearbyint));
  s.elementwise<TruncOp>(Unary(std::trunc));
  s.elementwise<IsFiniteOp>(+[](double a) { return std::isfinite(a); });
  s.elementwise<IsInfOp>(+[](double a) { return std::isinf(a); });
  s.elementwise<IsNaNOp>(+[](double a) { return std::isnan(a); });
  s.define<FmaOp>(runFma);

  s.elementwise<AbsIOp>([](int64_t a) { return a < 0 ? -uint64_t(a) : a; });
  s.elementwise<CtPopOp>([](uint64_t a) { return std::popcount(a); });
  s.define<CountLeadingZerosOp>(runLeadingZeros);
  s.define<CountTrailingZerosOp>(runTrailingZeros);
}
