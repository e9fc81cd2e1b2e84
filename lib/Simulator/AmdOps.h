#pragma once

#include "HardwareOps.h"

namespace tile::sim {

/// For the ROCDL dialect, and the intrinsics that it lacks. What `chip` does
/// not have has no model.
class AmdOps final : public HardwareOps {
public:
  /// `host` holds a kernel of `source`, as yet unchanged.
  AmdOps(const Chip &chip, mlir::ModuleOp source, mlir::LLVM::LLVMFuncOp host,
         MachineCalls &calls);

  Outcome replaceOwn(mlir::Operation *op) override;

private:
  // Each yields nothing if `op` is not of its family.
  Outcome replaceThreadOp(mlir::Operation *op);
  Outcome replaceIntrinsic(mlir::Operation *op);
  Outcome replaceMessage(mlir::Operation *op);
  Outcome replaceWaveOp(mlir::Operation *op);
  Outcome replaceBufferOp(mlir::Operation *op);
  Outcome replaceMfma(mlir::Operation *op);

  mlir::LogicalResult approximate(mlir::Operation *op, Opcode opcode);
  /// For an operation that moves a value between lanes.
  mlir::LogicalResult move(mlir::Operation *op, Instruction instruction,
                           mlir::ValueRange operands);

  bool isCdna4;
  /// Of each call of printf, as `printText` takes it.
  llvm::DenseMap<mlir::Operation *, std::string> formats;
};

} // namespace tile::sim
