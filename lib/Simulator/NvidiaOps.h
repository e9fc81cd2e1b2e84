#pragma once

#include "HardwareOps.h"
#include "RegisterStamps.h"

namespace tile::sim {

/// For the NVVM and `ptx` dialects.
class NvidiaOps final : public HardwareOps {
public:
  NvidiaOps(mlir::LLVM::LLVMFuncOp host, MachineCalls &calls)
      : HardwareOps(calls), stamps(host, calls) {}

  Outcome replaceOwn(mlir::Operation *op) override;

private:
  // Each yields nothing if `op` is not of its family.
  Outcome replaceEnvironmentOp(mlir::Operation *op);
  Outcome replaceWarpOp(mlir::Operation *op);
  Outcome replaceBarrier(mlir::Operation *op);
  Outcome replaceMBarrier(mlir::Operation *op);
  Outcome replaceAsyncCopy(mlir::Operation *op);
  Outcome replaceBulkCopy(mlir::Operation *op);
  Outcome replaceWgmma(mlir::Operation *op);
  Outcome replaceConversion(mlir::Operation *op);

  using HardwareOps::replace;
  mlir::LogicalResult replace(ptx::WgmmaOp op);
  mlir::LogicalResult replace(ptx::ApproxOp op);
  mlir::Value orElse(mlir::Value operand, uint64_t otherwise);

  RegisterStamps stamps;
  /// The results of the last wgmma, which the port still holds.
  llvm::SmallVector<mlir::Value> inPort;
};

} // namespace tile::sim
