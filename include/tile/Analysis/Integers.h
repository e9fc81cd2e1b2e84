// What can be proved about the integers of a kernel.
#pragma once

#include "mlir/IR/Value.h"

#include <cstdint>

namespace tile {

/// Inclusive signed bounds.
struct Interval {
  int64_t min, max;
};

/// Bounds on an integer scalar, or on every element of an integer tile.
Interval knownRange(mlir::Value value);

/// The largest power of two, up to 2^30, that provably divides an integer
/// scalar. The contiguous extent of a `whole` array counts.
int64_t knownAlignment(mlir::Value value);

} // namespace tile
