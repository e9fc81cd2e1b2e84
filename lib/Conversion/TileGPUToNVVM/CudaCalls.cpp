// Functions in CUDA C++, which stay typed calls until emission.

#include "NVVMLowerings.h"

using namespace mlir;
using namespace tile;
using namespace tile::threads;

/// Tiles have been taken apart by then, as for any elementwise operation.
static bool isScalar(CudaCallOp op) { return shapeOf(op.getType()).empty(); }

static void lowerCudaCall(ThreadBuilder &builder, CudaCallOp op) {
  Values arguments = llvm::map_to_vector(
      op.getArguments(), [&](Value value) { return builder.lowered(value); });
  builder.define(builder
                     .make<ptx::CudaCallOp>(op.getType(), op.getCallee(),
                                            arguments, op.getPrototype(),
                                            op.getSource())
                     .getResult());
}

void nvvm::addCudaCallLowerings(Lowerings &lowerings) {
  lowerings.add(lowerCudaCall, isScalar);
}
