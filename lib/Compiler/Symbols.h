// The symbols of kernels, whose names are the user's to choose.
#pragma once

#include "tile/Artifact/Artifact.h"

#include "mlir/IR/BuiltinOps.h"

namespace tile {

/// Renames each kernel, in `plan` too, whose name an assembler, a linker or a
/// driver cannot spell or has a use of its own for.
void spellKernels(mlir::ModuleOp module, LaunchPlan &plan);

} // namespace tile
