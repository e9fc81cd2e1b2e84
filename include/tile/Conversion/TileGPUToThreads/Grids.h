// Turns a kernel into a function for each grid, and a launch plan.
#pragma once

#include "tile/Conversion/TileGPUToThreads/KernelFunction.h"

namespace tile::threads {

/// `lowerGrid` does the vendor's work on each function, and ends with
/// `dispatchRoles`. A target of another vendor is an error.
mlir::LogicalResult convertGrids(
    mlir::ModuleOp module, const Target &target, Target::Vendor vendor,
    const Instructions &instructions,
    llvm::function_ref<mlir::LogicalResult(KernelFunction &)> lowerGrid);

} // namespace tile::threads
