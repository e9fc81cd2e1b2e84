// From a thread-level module to PTX or AMDGCN, through LLVM.
#pragma once

#include "tile/Artifact/Artifact.h"
#include "tile/Compiler/Options.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

namespace tile {

/// Leaves only operations that translate to LLVM IR.
void buildEmissionPipeline(mlir::OpPassManager &pm, const Options &options);

enum class CodeForm : uint8_t { LLVM, Assembly };

/// Translates, optimizes and prints what that pipeline left. Failure is a
/// diagnostic. What an interrupted worker gets is of no use.
mlir::FailureOr<std::string> emitCode(mlir::ModuleOp module,
                                      const LaunchPlan &plan,
                                      const Options &options, CodeForm form);

} // namespace tile
