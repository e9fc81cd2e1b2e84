#pragma once

#include "RegisterStamps.h"

namespace tile::sim {

/// Turns the operations of the NVVM and `ptx` dialects into instructions of
/// the machine.
class HardwareOps {
public:
  HardwareOps(mlir::LLVM::LLVMFuncOp host, MachineCalls &calls)
      : calls(calls), stamps(host, calls) {}

  /// Fails, in silence, if `op` or one of its modifiers has no model.
  mlir::LogicalResult replace(mlir::Operation *op);

private:
  using Outcome = std::optional<mlir::LogicalResult>;

  // Each yields nothing if `op` is not of its family.
  Outcome replaceEnvironmentOp(mlir::Operation *op);
  Outcome replaceWarpOp(mlir::Operation *op);
  Outcome replaceBarrier(mlir::Operation *op);
  Outcome replaceMBarrier(mlir::Operation *op);
  Outcome replaceAsyncCopy(mlir::Operation *op);
  Outcome replaceBulkCopy(mlir::Operation *op);
  Outcome replaceWgmma(mlir::Operation *op);

  mlir::LogicalResult replace(mlir::Operation *op, Instruction instruction,
                              mlir::ValueRange operands = {});
  /// For an operation whose one result is a structure.
  mlir::LogicalResult replaceFields(mlir::Operation *op,
                                    Instruction instruction,
                                    mlir::ValueRange operands);
  mlir::LogicalResult replace(ptx::WgmmaOp op);
  mlir::LogicalResult replace(ptx::ApproxOp op);
  mlir::Value orElse(mlir::Value operand, uint64_t otherwise);

  MachineCalls &calls;
  RegisterStamps stamps;
  /// The results of the last wgmma, which the port still holds.
  llvm::SmallVector<mlir::Value> inPort;
};

} // namespace tile::sim
