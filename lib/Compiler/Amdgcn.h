// What emission does for AMD alone.
#pragma once

#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace tile::amdgcn {

std::unique_ptr<llvm::TargetMachine>
createMachine(llvm::StringRef chip, const llvm::TargetOptions &flags);

/// Fixes the code object's version, and expands the calls that print.
void prepare(llvm::Module &module);

/// Each condition takes two of a hundred scalar registers, and a tile's come
/// all at once. This moves each to its first use.
void sinkConditions(llvm::Function &function);

} // namespace tile::amdgcn
