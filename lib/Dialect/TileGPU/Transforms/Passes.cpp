#include "tile/Dialect/TileGPU/Transforms/Passes.h"

using namespace mlir;
using namespace tile;

const Target *tile::gpu::resolveTarget(Operation *op, StringRef name) {
  if (const Target *target = findTarget(name))
    return target;
  InFlightDiagnostic error = emitError(op->getLoc());
  error << "unknown target '" << name << "'; there are:";
  for (const Target &target : allTargets())
    error << " " << StringRef(target.name);
  return nullptr;
}

LogicalResult tile::gpu::checkAllocated(func::FuncOp kernel) {
  for (GridOp grid : kernel.getOps<GridOp>())
    if (!grid->hasAttr(TileGPUDialect::sharedMapAttr))
      return grid.emitOpError("has no map of its shared memory; run "
                              "--tile-allocate-shared first");
  return success();
}
