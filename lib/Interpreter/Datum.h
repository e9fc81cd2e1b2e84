// What an SSA value holds while a kernel runs.
#pragma once

#include "Numbers.h"

#include "tile/Support/Argument.h"

#include <memory>
#include <variant>

namespace tile::interpreter {

struct Ring;

/// One role's hold on one slot of an aref.
struct Loan {
  const Ring *ring = nullptr;
  /// How many puts came before the one that filled the slot.
  int64_t sequence = 0;
  /// The `tile.aref.consumed`, once it has run.
  mlir::Operation *endedBy = nullptr;
};

/// The elements of a tile in row-major order, or a scalar. Copies share their
/// elements, which only the operation that makes them may write.
class Tile {
public:
  Tile(Element scalar = {}) : scalar(scalar) {}

  /// The elements start undefined.
  explicit Tile(mlir::Type type) {
    for (int64_t size : shapeOf(type))
      count *= size;
    if (count > 1)
      shared = std::make_shared_for_overwrite<Element[]>(count);
  }

  Tile(mlir::Type type, Element fill) : Tile(type) {
    std::ranges::fill(*this, fill);
  }

  int64_t size() const { return count; }
  Element *begin() { return shared ? shared.get() : &scalar; }
  Element *end() { return begin() + count; }
  const Element *begin() const { return shared ? shared.get() : &scalar; }
  const Element *end() const { return begin() + count; }
  Element &operator[](int64_t index) { return begin()[index]; }
  Element operator[](int64_t index) const { return begin()[index]; }

  /// Null unless the tile lies in an aref's slot.
  std::shared_ptr<const Loan> loan;

private:
  Element scalar = {};
  int64_t count = 1;
  std::shared_ptr<Element[]> shared;
};

using Datum = std::variant<Tile, const ArrayView *, std::shared_ptr<Ring>,
                           std::shared_ptr<Loan>>;

} // namespace tile::interpreter
