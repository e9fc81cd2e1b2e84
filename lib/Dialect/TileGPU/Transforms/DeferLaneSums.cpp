#include "tile/Dialect/TileGPU/Transforms/Passes.h"

#include "mlir/IR/Matchers.h"

namespace tile::gpu {
#define GEN_PASS_DEF_DEFERLANESUMS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile::gpu

using namespace mlir;
using namespace tile;
using namespace tile::gpu;

/// The only user of `value`, if it is an `Op` that uses it once.
template <typename Op>
static Op onlyUser(Value value) {
  return value.hasOneUse() ? dyn_cast<Op>(*value.user_begin()) : Op();
}

static OpOperand &otherOperand(Operation *binary, Value operand) {
  return binary->getOpOperand(binary->getOperand(0) == operand ? 1 : 0);
}

/// Matches `carried = carried * factor + sum(x)`, with or without the factor.
static void deferSum(scf::ForOp loop, BlockArgument carried) {
  OpOperand *init = loop.getTiedLoopInit(carried);
  auto scale = onlyUser<arith::MulFOp>(carried);
  Value scaled = scale ? Value(scale) : carried;
  auto add = onlyUser<arith::AddFOp>(scaled);
  if (!isInRegisters(carried.getType()) || !add || !add->hasOneUse() ||
      loop.getTiedLoopYieldedValue(carried)->get() != add ||
      !matchPattern(init->get(), m_AnyZeroFloat()))
    return;
  OpOperand &term = otherOperand(add, scaled);
  auto sum = term.get().getDefiningOp<ReduceOp>();
  if (!sum || sum.getCombiner() != Combiner::Add || !sum->hasOneUse())
    return;
  auto axis = static_cast<int>(sum.getAxis());
  const Layout &layout = layoutOf(sum.getSource());
  if (layout.threadRun(axis) == layout.getExtents()[axis])
    return;

  ImplicitLocOpBuilder builder(sum.getLoc(), sum);
  term.set(PartialReduceOp::create(builder, Combiner::Add, sum.getSource(),
                                   axis, /*perLane=*/true));
  sum.erase();
  Type whole = carried.getType(), partial = term.get().getType();
  if (scale) {
    OpOperand &factor = otherOperand(scale, carried);
    builder.setInsertionPoint(scale);
    factor.set(BroadcastOp::create(builder, partial, factor.get()));
  }
  builder.setInsertionPoint(loop);
  init->set(arith::ConstantOp::create(builder, builder.getZeroAttr(partial)));
  Value result = loop.getTiedLoopResult(carried);
  for (Value value : {Value(carried), scaled, Value(add), result})
    value.setType(partial);

  builder.setInsertionPointAfter(loop);
  auto total = ReduceOp::create(builder, whole, Combiner::Add, result, axis);
  result.replaceAllUsesExcept(total, total);
}

namespace {
struct DeferLaneSums : tile::gpu::impl::DeferLaneSumsBase<DeferLaneSums> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(checkStage(getOperation(), Stage::LaidOut)))
      return signalPassFailure();
    getOperation().walk([](scf::ForOp loop) {
      for (BlockArgument carried : loop.getRegionIterArgs())
        deferSum(loop, carried);
    });
  }
};
} // namespace
