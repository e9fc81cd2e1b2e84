// What a mask's scalars say about the mask as a whole.
//
// Some element of the causal mask `n + j <= m + i`, for i and j in 0..127, is
// true only if `m - n + 127 >= 0`: each position is replaced by the end of its
// range that favours the comparison. Likewise some element is false only if
// `n - m + 126 >= 0`. Where the first fails the step is hidden, and where the
// second fails the tile is full. What is not understood counts as possible.
#pragma once

#include "tile/Analysis/Affine.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <vector>

namespace tile {

/// A statement about scalars.
struct Condition {
  enum class Kind {
    All,         ///< Of `parts`; true if there are none.
    Any,         ///< Of `parts`; false if there are none.
    NonNegative, ///< `form`, which is far from overflowing an `i64`.
    True,        ///< `scalar`.
    False,       ///< `scalar`.
    Huge,        ///< `scalar`, so that arithmetic on it might wrap.
  };

  static Condition all(std::vector<Condition> parts);
  static Condition any(std::vector<Condition> parts);

  bool isAlways() const { return kind == Kind::All && parts.empty(); }
  bool isNever() const { return kind == Kind::Any && parts.empty(); }

  Kind kind = Kind::All;
  std::vector<Condition> parts = {};
  AffineForm form = {};
  mlir::Value scalar = {};
};

class MaskAnalysis {
public:
  /// The scalars that conditions may mention, beside the loop's counter.
  enum class Scope { BeforeLoop, BeforeMask };

  /// Studies `mask`, a tile or scalar of `i1` that `loop` uses.
  MaskAnalysis(mlir::Value mask, mlir::scf::ForOp loop,
               Scope scope = Scope::BeforeLoop);

  /// Holds in every step where some element of the mask equals `value`.
  Condition whenSome(bool value);

  /// Builds the `i1` that says whether `condition` holds.
  mlir::Value materialize(mlir::OpBuilder &builder, mlir::Location loc,
                          const Condition &condition);

  AffineAnalysis &integers() { return analysis; }

private:
  bool isInScope(mlir::Value value);
  void assumeLeavesAreSmall();
  Condition whenSome(mlir::Value part, bool value);
  Condition whenCompares(mlir::arith::CmpIOp comparison, bool value);
  Condition whenNonNegative(const AffineForm &form);

  mlir::Value mask;
  mlir::scf::ForOp loop;
  Scope scope;
  AffineAnalysis analysis;
  llvm::SmallVector<mlir::Value> assumed;
  int budget = 0;
};

/// Builds the `i64` value of a form whose atoms are all scalars.
mlir::Value materialize(mlir::OpBuilder &builder, mlir::Location loc,
                        const AffineAnalysis &analysis, const AffineForm &form);

} // namespace tile
