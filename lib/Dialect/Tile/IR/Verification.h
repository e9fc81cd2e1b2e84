// The rules that several operations share. Each reports on `op`.
#pragma once

#include "tile/Dialect/Tile/IR/Ops.h"

namespace tile {

mlir::LogicalResult verifyShape(mlir::Operation *op, llvm::StringRef what,
                                mlir::Type type,
                                llvm::ArrayRef<int64_t> expected);
mlir::LogicalResult verifyAxis(mlir::Operation *op, int64_t axis, int64_t rank);
mlir::LogicalResult verifyCombiner(mlir::Operation *op, Combiner combiner,
                                   mlir::Type element);

mlir::LogicalResult verifyAtTopLevel(mlir::Operation *op);
mlir::LogicalResult verifyInGrid(mlir::Operation *op);
mlir::LogicalResult verifyKnownAtLaunch(mlir::Operation *op,
                                        llvm::StringRef what,
                                        mlir::ValueRange values);
/// Arrays never pass through control flow, so an access knows its array.
mlir::LogicalResult verifyArraySource(mlir::Operation *op, mlir::Value array);

} // namespace tile
