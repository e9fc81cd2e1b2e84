// Which operations must keep their order because of memory.
#pragma once

#include "mlir/IR/Operation.h"

namespace tile {

/// Whether `op`, with all that it holds, has no effect but to read.
bool onlyReads(mlir::Operation *op);

/// Whether one of the two, with all that it holds, may write what the other
/// reads or writes. Two arguments may overlap unless the kernel is
/// `tile.disjoint`. An effect that names no array may touch any.
bool mayConflict(mlir::Operation *first, mlir::Operation *second);

} // namespace tile
