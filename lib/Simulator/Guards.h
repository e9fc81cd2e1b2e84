#pragma once

#include "MachineCalls.h"

#include "mlir/Interfaces/DataLayoutInterfaces.h"

namespace tile::sim {

/// Has the machine check whatever in the LLVM dialect could harm the host.
class Guards {
public:
  Guards(mlir::ModuleOp source, MachineCalls &calls, Program &program)
      : source(source), calls(calls), program(program) {}

  /// Fails, in silence, if `op` has no model.
  mlir::LogicalResult guard(mlir::Operation *op);

private:
  template <typename Op>
  mlir::LogicalResult guardAccess(Op op, Instruction access,
                                  mlir::OpOperand &address, mlir::Type type);
  mlir::LogicalResult guardDivision(mlir::Operation *op, bool isSigned);
  mlir::LogicalResult replaceAddress(mlir::LLVM::AddressOfOp op);
  mlir::LogicalResult replaceAnnotation(mlir::LLVM::CallIntrinsicOp call);

  mlir::ModuleOp source;
  MachineCalls &calls;
  Program &program;
  mlir::DataLayout layout;
};

} // namespace tile::sim
