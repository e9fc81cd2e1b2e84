#pragma once

#include "MachineCalls.h"

#include "llvm/ADT/TypeSwitch.h"

namespace tile::sim {

/// Turns one vendor's operations into instructions of the machine.
class HardwareOps {
public:
  using Outcome = std::optional<mlir::LogicalResult>;

  virtual ~HardwareOps() = default;

  /// Yields nothing if `op` is none that it knows. Fails, in silence, if one of
  /// its modifiers has no model.
  virtual Outcome replaceOwn(mlir::Operation *op) = 0;

protected:
  using Family = llvm::TypeSwitch<mlir::Operation *, Outcome>;

  explicit HardwareOps(MachineCalls &calls) : calls(calls) {}

  static mlir::LogicalResult replaceWith(mlir::Operation *op,
                                         mlir::ValueRange results);
  mlir::LogicalResult replace(mlir::Operation *op, Instruction instruction,
                              mlir::ValueRange operands = {});
  /// For an operation whose one result is a structure.
  mlir::LogicalResult replaceFields(mlir::Operation *op,
                                    Instruction instruction,
                                    mlir::ValueRange operands);

  MachineCalls &calls;
};

} // namespace tile::sim
