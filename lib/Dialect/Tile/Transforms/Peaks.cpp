#include "Peaks.h"

#include "tile/Dialect/Tile/IR/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace tile;

Value tile::withoutWidening(Value value) {
  while (auto cast = value.getDefiningOp<arith::ExtFOp>())
    value = cast.getIn();
  return value;
}

static int directionOf(Operation *op) {
  if (auto reduce = dyn_cast_or_null<ReduceOp>(op))
    return (reduce.getCombiner() == Combiner::Max) -
           (reduce.getCombiner() == Combiner::Min);
  return isa_and_nonnull<arith::MaximumFOp>(op) -
         isa_and_nonnull<arith::MinimumFOp>(op);
}

/// What `cover` implies about the operands of the operation that defines it.
static SmallVector<Cover> coversBehind(const Cover &cover, int direction) {
  Operation *op = cover.value.getDefiningOp();
  if (!op || cover.masked)
    return {};
  auto behind = [&](Value operand) {
    return Cover{withoutWidening(operand), cover.axes, cover.factor};
  };

  if (directionOf(op) == direction || isa<arith::TruncFOp>(op))
    return llvm::map_to_vector(op->getOperands(), behind);
  if (std::optional<Axes> axes = axesBefore(op, cover.axes))
    return {{withoutWidening(op->getOperand(0)), *axes, cover.factor}};
  if (cover.factor)
    return {};

  SmallVector<Cover> covers;
  if (auto select = dyn_cast<arith::SelectOp>(op))
    for (Value choice : {select.getTrueValue(), select.getFalseValue()})
      covers.push_back({withoutWidening(choice), cover.axes, {}, select});
  if (isa<arith::MulFOp>(op))
    for (int side : {0, 1})
      if (Value factor = op->getOperand(1 - side);
          Spread::of(factor).isUniform() && constantOf(factor).value_or(1) > 0)
        covers.push_back(
            {withoutWidening(op->getOperand(side)), cover.axes, factor});
  return covers;
}

SmallVector<Peak> tile::findPeaks(scf::ForOp loop) {
  SmallVector<Peak> peaks;
  for (auto [index, old, updated] :
       llvm::enumerate(loop.getRegionIterArgs(), loop.getYieldedValues())) {
    Peak peak{static_cast<unsigned>(index),
              directionOf(updated.getDefiningOp()),
              {{updated, longAxes(updated)}}};
    if (peak.direction == 0)
      continue;
    DenseSet<Value> seen;
    for (size_t next = 0; next < peak.covers.size(); ++next)
      for (const Cover &cover : coversBehind(peak.covers[next], peak.direction))
        if (!loop.isDefinedOutsideOfLoop(cover.value) &&
            seen.insert(cover.value).second)
          peak.covers.push_back(cover);

    // A peak never falls: each step's covers the one before.
    if (llvm::any_of(peak.covers, [&](const Cover &cover) {
          return cover.value == old && cover.axes == longAxes(old) &&
                 !cover.factor && !cover.masked;
        }))
      peaks.push_back(std::move(peak));
  }
  return peaks;
}
