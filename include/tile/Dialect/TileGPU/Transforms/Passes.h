// The passes that fit a kernel to a GPU. Passes.td has each one's contract.
#pragma once

#include "tile/Dialect/TileGPU/IR/Ops.h"
#include "tile/Dialect/TileGPU/Transforms/Stage.h"
#include "tile/Target/Target.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Pass/Pass.h"

namespace tile::gpu {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"

/// The target that a pass's option names, as the kernel uses it. Null, with an
/// error, if it is unknown.
const Target *resolveTarget(mlir::Operation *op, llvm::StringRef name);

/// The shared memory that a block may use, given the option `shared-bytes`.
inline int64_t sharedCapacity(const Target &target, int64_t sharedBytes) {
  return sharedBytes > 0 ? sharedBytes : target.sharedBytesPerBlock;
}

/// Whether a loop within the item puts into the ring.
bool isFilledInLoop(ArefCreateOp ring);

/// Whether a loop runs `op` more than once for an item.
bool repeatsWithinItem(mlir::Operation *op);

} // namespace tile::gpu
