// How each value of a second loop depends on the results of a first.
//
// The loops can become one if every sum that the second carries has terms of
// the form `free * scale`: `free` needs nothing from the first loop, and
// `scale` needs nothing from the step. This is found by abstract
// interpretation. In
//
//   p = exp(s - peak) / total
//   acc += p.astype(bf16) @ v
//
// `s - peak` is a shifted value, which `exp` turns into a scaled one; `/ total`
// adds a factor; the cast lets both through, and so does the matmul, since they
// are constant along the axis that it sums. So `acc` has the scale
// {exponential, divide by total}: the first is repaired in every step, and the
// second applied once, after the loop.
#pragma once

#include "Exponential.h"

#include "tile/Dialect/Tile/IR/Ops.h"

namespace tile {

struct Factor {
  enum class Kind {
    Exponential,
    Multiply,
    Divide,
    KeepIf,     ///< Zero where `late` is false.
    KeepUnless, ///< Zero where `late` is true.
  };

  bool operator==(const Factor &other) const;

  Kind kind;
  /// Where the factor's long axes lie in the scaled value.
  Axes axes;
  /// The operand, of every kind but the first.
  mlir::Value late = {};
  const Exponential *exponential = nullptr;
};

struct Scale {
  llvm::SmallVector<Factor, 2> factors;
  /// Exponentials in the value whose mask has yet to be applied.
  llvm::SmallVector<const Exponential *, 0> unmasked = {};
  /// Set if the value is this carried sum, plus terms that have the factors.
  mlir::BlockArgument sum = {};
};

class Scales {
public:
  explicit Scales(const LoopPair &loops);

  /// The operation that keeps the loops apart, or null.
  mlir::Operation *obstacle() const { return firstObstacle; }

  /// Null unless `value` is a scaled value.
  const Scale *of(mlir::Value value) const;

  /// Null unless `op` is an exponential that needs the first loop.
  const Exponential *exponentialAt(mlir::Operation *op) const;

  /// If the fused loop has no need of `op`, the operand that takes its place.
  mlir::Value standInFor(mlir::Operation *op) const {
    return standIns.lookup(op);
  }

private:
  bool isShift(mlir::Operation *op) const;
  std::optional<Scale> interpret(mlir::Operation *op);
  std::optional<Scale> termOf(mlir::Value value) const;
  std::optional<Scale> addTo(mlir::Value value,
                             std::optional<Scale> term) const;
  std::optional<Scale> postpone(mlir::Operation *op, Factor::Kind kind,
                                mlir::Value term, mlir::Value late);
  std::optional<Scale> interpretProduct(mlir::Operation *op);
  std::optional<Scale> interpretSelect(mlir::arith::SelectOp select);
  std::optional<Scale> interpretMatmul(MatmulOp matmul);

  const LoopPair &loops;
  llvm::DenseMap<mlir::Value, Scale> scales;
  llvm::DenseSet<mlir::Value> shifted;
  llvm::DenseMap<mlir::Operation *, std::unique_ptr<Exponential>> exponentials;
  llvm::DenseMap<mlir::Operation *, mlir::Value> standIns;
  mlir::Operation *firstObstacle = nullptr;
};

} // namespace tile
