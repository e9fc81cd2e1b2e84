// Where each element of a tile lies in shared memory.
//
// The tile is cut into panels along its fastest axis, and the panels are stored
// one after another, each densely. A swizzle then permutes the 16-byte chunks
// of every 128-byte line, so that a column falls into different banks. This is
// what the bulk copy engine writes and what the tensor cores read. A 128x128
// tile of bf16 in panels of 64 has element (3, 70) at
//
//   1 * 16384 + 3 * 128 + 6 * 2 = 16780, and after the swizzle, 16780 ^ 48.
//
// As in `Layout`, the extents may exceed the tile.
#pragma once

#include "tile/Layout/Layout.h"

namespace tile {

struct SharedLayout {
  Coordinates extents;
  /// The axes, fastest first.
  std::vector<int> order;
  /// A panel's width in elements. It divides the extent of the fastest axis.
  int64_t panel = 1;
  /// 0 for none, or the width of the pattern: 32, 64 or 128.
  int64_t swizzleBytes = 0;
  /// A pattern for threads alone, in place of the engines' one: for each bit
  /// of a line's number, the bits that it flips in a chunk's number.
  std::vector<int64_t> flips;

  static constexpr int64_t chunkBytes = 16, lineBytes = 128;
  /// A pattern repeats after this many rows of its width.
  static constexpr int64_t swizzleRows = 8;

  static SharedLayout rowMajor(std::span<const int64_t> shape);

  /// For a tile that threads write and read with different layouts.
  static SharedLayout forExchange(std::span<const int64_t> shape,
                                  int64_t elementBytes);

  /// A matrix in swizzled panels, as wide as is possible with little padding.
  /// A panel starts at each multiple of `granule` along the contiguous axis,
  /// unless that is 0.
  static SharedLayout swizzledPanels(Coordinates extents, int contiguousAxis,
                                     int64_t granule, int64_t elementBytes);

  /// A matrix with its depth contiguous, for AMD's matrix cores. Neither their
  /// reads nor the writes of a `coalesced` or `transposing` layout then meet in
  /// a bank.
  static SharedLayout flippedPanels(Coordinates extents, int depthAxis,
                                    int64_t elementBytes);

  bool isValid() const;
  int contiguousAxis() const { return order.front(); }
  int64_t panelCount() const { return extents[contiguousAxis()] / panel; }
  int64_t elementCount() const;

  /// In elements: the step along each axis within a panel, and between panels.
  Coordinates strides() const;
  int64_t panelStride() const { return elementCount() / panelCount(); }

  /// In elements, before the swizzle.
  int64_t offsetOf(std::span<const int64_t> position) const;

  /// A byte offset is swizzled by `offset ^ ((offset >> shift) & mask)`.
  static constexpr int swizzleShift = 3;
  int64_t swizzleMask() const {
    return swizzleBytes ? swizzleBytes - chunkBytes : 0;
  }

  int64_t bytes(int64_t elementBytes) const;
  /// In bytes. Offsets that differ by a multiple of it are swizzled alike.
  int64_t alignment() const {
    return swizzleBytes ? swizzleRows * swizzleBytes : chunkBytes;
  }

  /// Likewise, and also with `flips`.
  int64_t swizzlePeriod() const {
    return flips.empty() ? alignment() : lineBytes << flips.size();
  }

  /// The same memory, seen with axis `i` as axis `permutation[i]`.
  SharedLayout transposed(std::span<const int64_t> permutation) const;

  bool operator==(const SharedLayout &) const = default;
};

} // namespace tile
