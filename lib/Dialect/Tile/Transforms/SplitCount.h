// Into how many parts to split each item's loop, decided at launch.
//
// Blocks run in waves of one for each multiprocessor, so with `s` splits the
// time is about
//
//   ceil(items * s / multiprocessors) * (ceil(steps / s) + start-up) + merging
//
// The candidates are 1, and the most splits that fit each of a few numbers of
// waves. On 132 multiprocessors, 8 items of 512 steps are split 16 ways, 140
// items of 64 steps 7 ways, and 512 items of 32 steps not at all.
#pragma once

#include "tile/Dialect/Tile/IR/Ops.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tile {

/// Builds the choice for a loop in the body of `grid`, just before the grid. It
/// is an `i64` of at least 1 that is known at launch.
mlir::Value chooseSplits(GridOp grid, mlir::scf::ForOp loop);

} // namespace tile
