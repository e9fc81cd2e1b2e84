// Turns the scalar code outside a kernel's grids into a launch plan's steps.
#pragma once

#include "tile/Artifact/Artifact.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <map>

namespace tile {

class PlanBuilder {
public:
  /// Starts with the kernel's signature, scratch arrays and guards.
  explicit PlanBuilder(mlir::func::FuncOp kernel);

  /// Of a scalar argument, or of an integer that is known at launch. A narrow
  /// integer is sign-extended, except that an `i1` is 0 or 1.
  PlanValue valueOf(mlir::Value value);
  ArrayIndex indexOf(mlir::Value array) const { return arrays.at(array); }

  /// Adds the step, unless it is there already.
  PlanValue step(Step::Kind kind, int64_t a = 0, int64_t b = 0);
  PlanValue constant(int64_t value) {
    return step(Step::Kind::Constant, value);
  }

  LaunchPlan plan;

private:
  PlanValue translate(mlir::Operation *op);
  PlanValue compare(mlir::Operation *op);
  PlanValue signedValueOf(mlir::Value value);
  PlanValue zeroExtend(PlanValue value, mlir::Type type);
  PlanValue wrap(PlanValue value, mlir::Type type);

  llvm::DenseMap<mlir::Value, PlanValue> values;
  llvm::DenseMap<mlir::Value, ArrayIndex> arrays;
  std::map<std::tuple<Step::Kind, int64_t, int64_t>, PlanValue> steps;
};

} // namespace tile
