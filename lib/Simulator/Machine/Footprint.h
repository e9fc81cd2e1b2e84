#pragma once

#include "tile/Support/Argument.h"

#include <cstdint>
#include <string>
#include <vector>

namespace tile::sim {

/// The bytes that belong to an array's elements, without the gaps between them.
class Footprint {
public:
  enum class Use { ReadOnly, Output, Scratch };

  Footprint(std::string name, const ArrayView &array, Use use);

  /// Whether each of the `bytes` from `address` on is part of an element.
  bool covers(uint64_t address, uint64_t bytes) const;
  /// From the range that the first and last element span; 0 inside it.
  uint64_t distanceTo(uint64_t address) const;
  bool mayOverlap(const Footprint &other) const;
  /// As "byte 24 of 'x'", counted from element (0, ..., 0).
  std::string describe(uint64_t address) const;

  const Use use;

private:
  struct Axis {
    uint64_t extent, stride;
    /// The bytes that one step of this axis spans.
    uint64_t innerSpan;
  };

  /// How many bytes of a run lie ahead at `offset`, if it is in one.
  uint64_t runAt(uint64_t offset, size_t axis) const;

  std::string name;
  uint64_t origin, lowest, span = 0;
  /// The length of the contiguous pieces that `axes` repeat.
  uint64_t run;
  /// The longest stride comes first.
  std::vector<Axis> axes;
};

} // namespace tile::sim
