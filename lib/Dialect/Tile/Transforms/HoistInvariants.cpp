#include "tile/Analysis/Conflicts.h"
#include "tile/Analysis/Spread.h"
#include "tile/Dialect/Tile/IR/Ops.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

namespace tile {
#define GEN_PASS_DEF_HOISTINVARIANTS
#include "tile/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace tile

using namespace mlir;
using namespace tile;

/// A hoisted tile holds its registers throughout the loop.
static bool isSmall(Value value) {
  constexpr int64_t longestVector = 256;
  return longAxes(value).size() <= 1 &&
         llvm::product_of(shapeOf(value)) <= longestVector;
}

static void hoistFrom(scf::ForOp loop) {
  SmallVector<Region *> regions = loop.getLoopRegions();
  for (auto branch : loop.getOps<scf::IfOp>())
    llvm::append_range(regions, llvm::make_pointer_range(branch->getRegions()));

  auto mayLeave = [&](Operation *op, Region *region) {
    // A branch may be there to spare the loop a vector's registers.
    auto fits = [&](Value value) {
      return region == regions.front() ? isSmall(value)
                                       : shapeOf(value).empty();
    };
    if (op->getNumRegions() != 0 || !llvm::all_of(op->getResults(), fits))
      return false;
    // No load can fault, so one may run even if the loop does not.
    return isPure(op) || (isa<LoadOp, GatherOp>(op) && !mayConflict(op, loop));
  };
  moveLoopInvariantCode(
      regions,
      [&](Value value, Region *) { return loop.isDefinedOutsideOfLoop(value); },
      mayLeave, [&](Operation *op, Region *) { loop.moveOutOfLoop(op); });
}

namespace {
struct HoistInvariantsPass
    : tile::impl::HoistInvariantsBase<HoistInvariantsPass> {
  void runOnOperation() override { getOperation()->walk(hoistFrom); }
};
} // namespace
