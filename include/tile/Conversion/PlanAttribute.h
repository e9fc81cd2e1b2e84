// The launch plan travels with the thread-level module, as the text of
// tile/Artifact/PlanText.h in the attribute `tile.plan`.
#pragma once

#include "tile/Artifact/Artifact.h"
#include "tile/Support/Result.h"

#include "mlir/IR/BuiltinOps.h"

namespace tile {

void attachPlan(mlir::ModuleOp module, const LaunchPlan &plan);

/// Whether `module` is thread-level.
bool hasPlan(mlir::ModuleOp module);

/// Fails if the plan is missing or not valid.
Result<LaunchPlan> readPlan(mlir::ModuleOp module);

} // namespace tile
