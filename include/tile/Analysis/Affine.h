// A symbolic affine analysis of a kernel's integers.
//
// Intervals alone cannot show that `n - i` is positive inside `for i in 0..n`:
// they forget how two values relate. So each integer is written here as an
// affine form over atoms, the values that are not affine themselves, and each
// atom is bounded by forms over earlier atoms. To bound a form, replace its
// latest atom by one of that atom's bounds, and repeat. For the first row of
// item `i` in a grid of `q = (n + 127) // 128` items:
//
//   128 i - n  <=  128 (q - 1) - n      as i <= q - 1
//              <=  (n + 127) - 128 - n  as 128 q <= n + 127
//              ==  -1
//
// A form is exact over the unbounded integers: an operation that might wrap is
// an atom. The form of a tile describes any one of its elements, whose position
// along each axis is an atom too. The analysis knows nothing of the conditions
// of enclosing `if`s, nor of values that loops carry.
#pragma once

#include "tile/Analysis/Integers.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DynamicAPInt.h"
#include "llvm/ADT/SmallVector.h"

#include <deque>
#include <map>
#include <optional>

namespace tile {

using Integer = llvm::DynamicAPInt;

/// Atoms are numbered so that each is bounded in terms of lower numbers.
using AtomId = unsigned;

/// A constant plus multiples of atoms.
struct AffineForm {
  AffineForm(int64_t constant = 0) : constant(constant) {}
  static AffineForm of(AtomId atom);

  bool isConstant() const { return terms.empty(); }
  Integer coefficient(AtomId atom) const;
  AffineForm without(AtomId atom) const;

  AffineForm operator+(const AffineForm &other) const;
  AffineForm operator-(const AffineForm &other) const;
  AffineForm operator*(const Integer &factor) const;
  AffineForm operator-() const { return *this * Integer(-1); }

  Integer constant;
  /// No coefficient is zero.
  std::map<AtomId, Integer> terms;
};

/// The rational number `form / divisor`, with a positive divisor.
struct Quotient {
  AffineForm form;
  Integer divisor{1};
};

struct Atom {
  /// The scalar that this stands for; null if it is an element of a tile.
  mlir::Value scalar;
  /// Set if this is an element's position along that axis.
  std::optional<int64_t> axis;
  Interval range;
  /// Every one of these bounds holds.
  llvm::SmallVector<Quotient, 1> lower, upper;
  /// If there are any, the atom equals one of them.
  llvm::SmallVector<AffineForm, 0> cases;
};

/// Answers are remembered, so the integers that were asked about must not
/// change while the analysis lives.
class AffineAnalysis {
public:
  /// Takes a range on trust. Call it before any question that involves `value`.
  void assume(mlir::Value value, Interval range);

  AffineForm formOf(mlir::Value value) { return factsOf(value).form; }
  Interval rangeOf(mlir::Value value) { return factsOf(value).range; }
  const Atom &atom(AtomId id) const { return atoms[id]; }

  /// A number that `form` never exceeds. The search has a fixed budget.
  Integer upperBound(const AffineForm &form) const;
  Integer lowerBound(const AffineForm &form) const {
    return -upperBound(-form);
  }

  /// What `form` is at most, given each bound of the atom `id` in it.
  llvm::SmallVector<Quotient> eliminate(const AffineForm &form,
                                        AtomId id) const;

private:
  struct Facts {
    AffineForm form;
    Interval range;
  };

  Facts factsOf(mlir::Value value);
  Facts analyze(mlir::Value value);
  std::optional<AffineForm> expand(mlir::Value value);
  std::optional<AffineForm> expandRearrangement(mlir::Operation *op);
  Atom describeArgument(mlir::BlockArgument argument);
  Atom describeResult(mlir::OpResult result);
  Interval inferRange(mlir::OpResult result);
  void describeDivision(Atom &atom, mlir::Value lhs, Interval divisor);

  AffineForm add(Atom atom);
  AffineForm position(int64_t axis, int64_t size);
  AffineForm moveAxes(const AffineForm &form, llvm::ArrayRef<int64_t> newAxes,
                      llvm::DenseMap<AtomId, AffineForm> &moved);
  Integer search(const AffineForm &form, int budget) const;

  std::deque<Atom> atoms;
  llvm::DenseMap<mlir::Value, Facts> known;
  llvm::DenseMap<std::pair<int64_t, int64_t>, AffineForm> positions;
  int depth = 0;
};

} // namespace tile
