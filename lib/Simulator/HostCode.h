#pragma once

#include "Machine/Program.h"

#include "tile/Compiler/Session.h"

#include <memory>

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace tile::sim {

/// One kernel of a thread-level module, compiled for this machine.
struct HostCode {
  static Result<HostCode> compile(Session &session, mlir::ModuleOp module,
                                  const KernelPlan &plan, const Chip &chip);

  Program program;
  /// Owns the code that `program` points to.
  std::shared_ptr<llvm::orc::LLJIT> jit;
};

} // namespace tile::sim
