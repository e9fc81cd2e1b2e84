// Follows a wgmma's registers through the code, to check its fence and wait.
//
// The simulator computes a wgmma at once, so a result that is used too early
// would have the right value. To catch that, a `Stamp` travels beside the
// value, through pins and branches, and says who wrote it:
//
//   %a = llvm.fmul ...            stamp 0: written after no fence
//   nvvm.wgmma.fence.aligned
//   %b = ptx.wgmma ... [%a]       needs a fence after stamp 0; stamp 1: group 1
//   %c = llvm.fadd %b, ...        needs a wait that covers group 1
//
// One register stands for its operand, since they all travel together.
#pragma once

#include "MachineCalls.h"

#include "tile/Dialect/PTX/IR/Ops.h"

namespace tile::sim {

class RegisterStamps {
public:
  /// Adds the checks to `host`, which must still hold its wgmmas and pins.
  RegisterStamps(mlir::LLVM::LLVMFuncOp host, MachineCalls &calls);

  /// Those of a wgmma's accumulators and of its A.
  std::pair<mlir::Value, mlir::Value> operandsOf(ptx::WgmmaOp op) const {
    return operandStamps.lookup(op);
  }
  /// The variable in which `op` must leave the stamp of its results.
  mlir::Value resultOf(ptx::WgmmaOp op) const {
    return resultStamps.lookup(op);
  }

private:
  mlir::Value stampOf(mlir::Value value);
  mlir::Value stampOfArgument(mlir::BlockArgument argument);
  void checkUses(mlir::Value value);

  MachineCalls &calls;
  llvm::DenseMap<mlir::Value, mlir::Value> stamps;
  llvm::DenseMap<mlir::Operation *, mlir::Value> resultStamps;
  llvm::DenseMap<mlir::Operation *, std::pair<mlir::Value, mlir::Value>>
      operandStamps;
  llvm::DenseSet<mlir::Value> checked;
};

} // namespace tile::sim
