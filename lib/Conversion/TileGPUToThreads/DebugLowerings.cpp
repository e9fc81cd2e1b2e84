// Assertions in the grid.

#include "tile/Conversion/TileGPUToThreads/Lowerings.h"

using namespace mlir;
using namespace tile;
using namespace tile::threads;

/// No call reports it, since a call would make the assembler serialize the
/// kernel's asynchronous matmuls.
static void lowerAssert(ThreadBuilder &builder, AssertOp op) {
  builder.when(builder.equals(op.getCondition(), 0),
               [&] { builder.make<LLVM::Trap>(); });
}

void threads::addDebugLowerings(Lowerings &lowerings) {
  lowerings.add(lowerAssert);
}
