#include "Functions.h"

#include "tile/Dialect/Tile/Expansion/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

namespace tile {
#define GEN_PASS_DEF_EXPANDMATH
#include "tile/Dialect/Tile/Expansion/Passes.h.inc"
} // namespace tile

using namespace mlir;
using namespace mlir::math;
using namespace tile;
using namespace tile::expansion;

using Formula = Term (*)(ArrayRef<Term> operands, Accuracy);

template <Term (*Function)(Term, Accuracy)>
static Term unary(ArrayRef<Term> operands, Accuracy accuracy) {
  return Function(operands[0], accuracy);
}

template <Term (*Function)(Term, Term, Accuracy)>
static Term binary(ArrayRef<Term> operands, Accuracy accuracy) {
  return Function(operands[0], operands[1], accuracy);
}

static Formula formulaFor(Operation *op) {
  return TypeSwitch<Operation *, Formula>(op)
      .Case([](ExpOp) { return unary<expansion::exp>; })
      .Case([](Exp2Op) { return unary<expansion::exp2>; })
      .Case([](LogOp) { return unary<expansion::log>; })
      .Case([](Log2Op) { return unary<expansion::log2>; })
      .Case([](Log1pOp) { return unary<expansion::log1p>; })
      .Case([](SqrtOp) { return unary<expansion::sqrt>; })
      .Case([](RsqrtOp) { return unary<expansion::rsqrt>; })
      .Case([](TanhOp) { return unary<expansion::tanh>; })
      .Case([](ErfOp) { return unary<expansion::erf>; })
      .Case([](SinOp) { return unary<expansion::sin>; })
      .Case([](CosOp) { return unary<expansion::cos>; })
      .Case([](PowFOp) { return binary<expansion::pow>; })
      .Case([](arith::DivFOp) { return binary<expansion::divide>; })
      .Case([](arith::RemFOp) { return binary<expansion::remainder>; })
      .Default(nullptr);
}

/// Whether every back end has instructions for `op`.
static bool isNative(Operation *op) {
  return !isa_and_nonnull<MathDialect>(op->getDialect()) ||
         isa<FmaOp, AbsFOp, AbsIOp, CopySignOp, FloorOp, CeilOp, RoundOp,
             RoundEvenOp, TruncOp, IsNaNOp, IsInfOp, IsFiniteOp, CtPopOp,
             CountLeadingZerosOp, CountTrailingZerosOp>(op);
}

static Accuracy accuracyOf(Operation *op, bool exact) {
  auto allows = [&](arith::FastMathFlags flag) {
    arith::FastMathFlagsAttr flags =
        cast<arith::ArithFastMathInterface>(op).getFastMathFlagsAttr();
    return flags && bitEnumContainsAll(flags.getValue(), flag);
  };
  if (allows(arith::FastMathFlags::afn))
    return Accuracy::Fast;
  if (exact)
    return Accuracy::Exact;
  return isa<arith::DivFOp>(op) && allows(arith::FastMathFlags::arcp)
             ? Accuracy::Reciprocal
             : Accuracy::Default;
}

static void expand(Operation *op, Formula formula, Accuracy accuracy) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Type element = getElementTypeOrSelf(op->getResult(0));
  bool isNarrow = element.getIntOrFloatBitWidth() < 32;
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    Term term(builder, operand);
    return isNarrow ? term.to<arith::ExtFOp>(builder.getF32Type()) : term;
  });
  Term result = formula(operands, accuracy);
  if (isNarrow)
    result = result.to<arith::TruncFOp>(element);
  op->getResult(0).replaceAllUsesWith(result.value());
  op->erase();
}

namespace {
struct ExpandMath : tile::impl::ExpandMathBase<ExpandMath> {
  using Base::Base;

  void runOnOperation() override {
    getOperation()->walk([&](Operation *op) {
      Formula formula = formulaFor(op);
      if (!formula && isNative(op))
        return;
      Type element = getElementTypeOrSelf(op->getResult(0));
      if (formula && isElementType(element))
        return expand(op, formula, accuracyOf(op, exact));
      op->emitError() << "cannot compile '" << op->getName() << "' on "
                      << element;
      signalPassFailure();
    });
  }
};
} // namespace
