#pragma once

#include "tile/Conversion/TileGPUToThreads/ThreadBuilder.h"

namespace tile::threads {

/// Adds parts of a promoted `mma`'s product to its accumulator.
class Promotion {
public:
  Promotion(ThreadBuilder &builder, gpu::MmaOp op);

  /// What a part starts from: a zero of the type that the tensor cores sum in.
  mlir::Value zero() const;

  /// Adds a part, scaled, to the element of the accumulator with that number.
  mlir::Value add(mlir::Value part, mlir::Value sum, int64_t number) const;

private:
  ThreadBuilder &builder;
  mlir::Type partType;
  llvm::SmallVector<Values> scales;
};

} // namespace tile::threads
