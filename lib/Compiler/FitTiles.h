#pragma once

#include "tile/Compiler/Options.h"

#include "mlir/Pass/PassManager.h"

namespace tile {

/// Runs `plan`, which ends by allocating shared memory. If that fails, it
/// starts again with the matmuls cut ever finer: no estimate could tell which
/// tiles stay in registers, and which share their memory. If nothing helps, the
/// error is that of the kernel as it was written.
std::unique_ptr<mlir::Pass> createFitTiles(void (*plan)(mlir::OpPassManager &,
                                                        const Options &),
                                           const Options &options);

} // namespace tile
