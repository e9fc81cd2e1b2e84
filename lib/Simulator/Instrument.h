#pragma once

#include "Machine/Program.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"

namespace tile::sim {

/// Copies the body of `kernel` into `host`, as a function `name` that has the
/// type of `Program::entry` and calls the machine in place of the hardware.
/// Fills in the rest of `program`, which comes with its chip. Emits an error
/// for what has no model.
mlir::LogicalResult instrument(mlir::LLVM::LLVMFuncOp kernel,
                               const KernelPlan &plan, mlir::ModuleOp host,
                               llvm::StringRef name, Program &program);

} // namespace tile::sim
