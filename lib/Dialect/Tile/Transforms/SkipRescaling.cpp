#include "Peaks.h"

#include "tile/Analysis/Spread.h"
#include "tile/Dialect/Tile/IR/Marks.h"
#include "tile/Dialect/Tile/IR/Ops.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tile {
#define GEN_PASS_DEF_SKIPRESCALING
#include "tile/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace tile

using namespace mlir;
using namespace tile;

/// sum * repair  ->  repair != 1 ? sum * repair : sum
static void skipWhereOne(arith::MulFOp op) {
  Spread repair = Spread::of(op.getRhs());
  if (!op->hasAttr(repairAttr) || !op->hasOneUse() ||
      !isa<MatmulOp>(*op->user_begin()) ||
      repair.axes.size() == longAxes(op).size())
    return;
  ImplicitLocOpBuilder builder(op.getLoc(), op->getContext());
  builder.setInsertionPointAfter(op);
  // The exponent is ready sooner than its exponential.
  auto power = repair.source.getDefiningOp<math::Exp2Op>();
  Value tested = power ? power.getOperand() : repair.source;
  Value moves = arith::CmpFOp::create(
      builder, arith::CmpFPredicate::UNE, tested,
      createFloat(builder, op.getLoc(), tested.getType(), power ? 0 : 1));
  auto select = arith::SelectOp::create(
      builder,
      Spread{moves, repair.axes}.materialize(builder, op.getLoc(), shapeOf(op)),
      op, op.getLhs());
  select->setAttr(unlikelyAttr, builder.getUnitAttr());
  op.getResult().replaceAllUsesExcept(select, select);
}

namespace {
struct SkipRescalingPass : tile::impl::SkipRescalingBase<SkipRescalingPass> {
  void runOnOperation() override { getOperation()->walk(skipWhereOne); }
};
} // namespace
