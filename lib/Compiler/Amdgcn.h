// What emission does for AMD alone.
#pragma once

#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace tile::amdgcn {

std::unique_ptr<llvm::TargetMachine>
createMachine(llvm::StringRef chip, const llvm::TargetOptions &flags);

/// Fixes the code object's version, and expands the calls that print.
void prepare(llvm::Module &module);

} // namespace tile::amdgcn
