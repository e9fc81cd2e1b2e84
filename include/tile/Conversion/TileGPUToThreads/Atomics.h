// One thread's atomic update of one element.
#pragma once

#include "tile/Conversion/TileGPUToThreads/ThreadBuilder.h"

namespace tile::threads {

mlir::LLVM::AtomicBinOp atomicKind(Combiner combiner, bool isFloat);

/// LLVM's NVPTX backend ignores the order and the scope of an `atomicrmw`. So
/// fences give the order, and a `cmpxchg` any scope beyond the device.
class AtomicUpdate {
public:
  AtomicUpdate(ThreadBuilder &builder, AtomicOp op);

  /// Returns the old value. `expected` may be null.
  mlir::Value apply(mlir::Value address, mlir::Value value,
                    mlir::Value expected);

  /// Fences the threads that take part.
  void fenceIf(bool needed, mlir::Value takesPart);

private:
  mlir::Value toBits(mlir::Value element);
  mlir::Value fromBits(mlir::Value word);
  /// These take and give bits.
  mlir::Value compareExchange(mlir::Value address, mlir::Value expected,
                              mlir::Value replacement);
  mlir::Value retry(mlir::Value address,
                    llvm::function_ref<mlir::Value(mlir::Value)> change);

  ThreadBuilder &builder;
  AtomicOp op;
  mlir::Type type, bits;
  llvm::StringRef scope;
};

} // namespace tile::threads
