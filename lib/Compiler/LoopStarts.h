// Sets a loop's first values once.
#pragma once

#include "llvm/IR/Function.h"

namespace tile {

/// A loop that may be skipped clears its accumulators twice: for
/// the way in, and for the way round. This does it once, before the branch.
/// ptxas does not, and is slow on each of those moves.
void shareLoopStarts(llvm::Function &function);

} // namespace tile
