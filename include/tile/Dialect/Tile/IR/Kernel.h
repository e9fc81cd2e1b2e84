// A kernel as its caller sees it: its signature, and what a launch knows.
#pragma once

#include "tile/Artifact/Artifact.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace tile {

/// The module's only function, which must have a body, take arrays and scalars
/// and return nothing. Otherwise this emits an error.
mlir::FailureOr<mlir::func::FuncOp> findKernel(mlir::ModuleOp module);

/// Describes a function that `findKernel` accepts. An argument without a
/// `tile.name` is called `arg0`, `arg1` and so on.
Signature signatureOf(mlir::func::FuncOp kernel);

/// The dtype of a scalar, or of the elements of a tile or an array. Signless
/// integers count as signed.
DType dtypeOf(mlir::Type type);

/// Whether a launch plan can compute `value`: it is an integer constant, or
/// comes from the function's integer arguments, `tile.dim` and
/// `tile.multiprocessors` by arithmetic that `Step` can express, all of it at
/// the function's top level.
bool isKnownAtLaunch(mlir::Value value);
/// The first that is not, or null. What they share is looked at only once.
mlir::Value findUnknownAtLaunch(mlir::ValueRange values);

/// The array whose elements `op` reads or writes, or null if there is none.
mlir::Value accessedArray(mlir::Operation *op);

} // namespace tile
