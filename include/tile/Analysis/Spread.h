// A small value seen through the broadcasts that repeat it over a large one.
#pragma once

#include "mlir/IR/Builders.h"

#include <optional>

namespace tile {

/// Axes of a tile.
using Axes = llvm::SmallVector<int64_t, 2>;

/// A tile's shape; a scalar's is empty.
llvm::ArrayRef<int64_t> shapeOf(mlir::Value value);

/// The axes that are longer than 1.
Axes longAxes(mlir::Value value);

/// Where `axes` of an operand end up in the result of a splat, broadcast,
/// reshape, transpose or item. Nothing if `op` is none of those, or if it
/// merges or splits one of the axes.
std::optional<Axes> axesAfter(mlir::Operation *op,
                              llvm::ArrayRef<int64_t> axes);

/// The inverse of `axesAfter`, for an operation that repeats no element.
std::optional<Axes> axesBefore(mlir::Operation *op,
                               llvm::ArrayRef<int64_t> axes);

/// The value of a float or `i1` constant whose elements are all the same.
std::optional<double> constantOf(mlir::Value value);

/// A float constant of `type`, which is a scalar or a tile.
mlir::Value createFloat(mlir::OpBuilder &builder, mlir::Location loc,
                        mlir::Type type, double value);

/// For `peak[:, None]` broadcast to 64x128, the source is `peak` and the axes
/// are {0}: the tile varies along its axis 0 as `peak` does along its only one.
struct Spread {
  static Spread of(mlir::Value value);

  /// Whether it is one scalar, or one constant, all over.
  bool isUniform() const;

  /// Builds it at a shape that has room for `axes`; a scalar if that is empty.
  mlir::Value materialize(mlir::OpBuilder &builder, mlir::Location loc,
                          llvm::ArrayRef<int64_t> shape) const;

  bool operator==(const Spread &other) const;

  mlir::Value source;
  /// Where each long axis of the source lies.
  Axes axes;
};

} // namespace tile
