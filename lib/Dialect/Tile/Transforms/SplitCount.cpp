#include "SplitCount.h"

#include "Scalars.h"

#include "tile/Analysis/Affine.h"
#include "tile/Dialect/Tile/IR/Kernel.h"

using namespace mlir;
using namespace tile;

constexpr int64_t maxSplits = 127;
constexpr std::array<int64_t, 5> waveCounts{1, 2, 3, 4, 8};
// Costs, in steps.
constexpr int64_t startUpCost = 1, mergingCost = 2;
/// For a loop of which nothing is known at launch.
constexpr int64_t typicalSteps = 64;
/// Counts are clamped to this, so that no product wraps.
constexpr int64_t plenty = int64_t{1} << 20;

/// Values that are known at launch and that the counter is unlikely to pass:
/// what its bound is a minimum of, and the extents that it runs along.
static SmallVector<Value> findLimits(OpBuilder &builder, GridOp grid,
                                     scf::ForOp loop) {
  SmallVector<Value> limits;
  llvm::SetVector<Value> bounds;
  bounds.insert(loop.getUpperBound());
  for (size_t next = 0; next < bounds.size(); ++next) {
    Value bound = bounds[next];
    if (isKnownAtLaunch(bound) &&
        !grid.getRegion().isAncestor(bound.getParentRegion()))
      limits.push_back(bound);
    else if (auto least = bound.getDefiningOp<arith::MinSIOp>())
      bounds.insert_range(least.getOperands());
  }
  loop.walk([&](LoadOp load) {
    for (auto [axis, origin] : llvm::enumerate(load.getOrigins()))
      if (origin == loop.getInductionVar())
        limits.push_back(
            DimOp::create(builder, load.getLoc(), load.getArray(), axis));
  });
  return limits;
}

static Value estimateSteps(OpBuilder &builder, GridOp grid, scf::ForOp loop) {
  Scalars s(builder, loop.getLoc());
  AffineAnalysis analysis;
  AffineForm end = analysis.formOf(loop.getUpperBound());
  Integer longest =
      analysis.upperBound(end - analysis.formOf(loop.getLowerBound()));
  int64_t step = std::max<int64_t>(analysis.rangeOf(loop.getStep()).min, 1);
  SmallVector<Value> limits = findLimits(builder, grid, loop);

  Value steps = s.get(
      int64_t(std::clamp(ceilDiv(longest, Integer(step)), Integer(0),
                         Integer(limits.empty() ? typicalSteps : plenty))));
  for (Value limit : limits)
    steps = s.min(s.ceilDiv(s.max(limit, 0), step), steps);
  return steps;
}

Value tile::chooseSplits(GridOp grid, scf::ForOp loop) {
  OpBuilder builder(grid);
  Scalars s(builder, loop.getLoc());
  Value items = s.get(1);
  for (Value count : grid.getCounts())
    items = s.min(s.mul(s.min(s.max(count, 0), plenty), items), plenty);
  Value steps = estimateSteps(builder, grid, loop);
  Value slots = MultiprocessorsOp::create(builder, loop.getLoc());

  // The time, with the splits in its low bits: the least names the best.
  auto rank = [&](Value splits, int64_t extra) {
    Value waves = s.ceilDiv(s.mul(items, splits), slots);
    Value time = s.mul(waves, s.add(s.ceilDiv(steps, splits), startUpCost));
    return s.add(s.mul(s.add(time, extra), maxSplits + 1), splits);
  };
  Value best = rank(s.get(1), 0);
  for (int64_t waves : waveCounts) {
    Value fitting = s.floorDiv(s.mul(slots, waves), items);
    best = s.min(best, rank(s.min(s.max(fitting, 1), maxSplits), mergingCost));
  }
  return s.max(s.apply<arith::AndIOp>(best, maxSplits), 1);
}
