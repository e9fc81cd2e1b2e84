// Grids within grids.
#pragma once

#include "tile/Dialect/Tile/IR/Ops.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tile {

/// The grid that this one holds, and the one that holds it. Null if none.
inline GridOp innerGridOf(GridOp grid) {
  GridOp inner;
  grid.getRegion().walk<mlir::WalkOrder::PreOrder>([&](GridOp found) {
    inner = found;
    return mlir::WalkResult::interrupt();
  });
  return inner;
}

inline GridOp outerGridOf(GridOp grid) {
  return grid->getParentOfType<GridOp>();
}

/// The kernel's grids that hold no other, whose items are the ones with tiles.
inline llvm::SmallVector<GridOp> leafGridsOf(mlir::func::FuncOp kernel) {
  return llvm::map_to_vector(kernel.getOps<GridOp>(), [](GridOp grid) {
    GridOp inner = innerGridOf(grid);
    return inner ? inner : grid;
  });
}

} // namespace tile
