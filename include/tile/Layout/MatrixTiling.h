// How warp groups and tensor-core instructions cover a matrix product.
#pragma once

#include "tile/Layout/Layout.h"
#include "tile/Target/Target.h"

namespace tile {

/// The groups form a grid. Down the rows they take turns, one instruction high;
/// across the columns each has a band of its own.
struct MatrixTiling {
  /// The tiling with the fewest accumulators to a thread. Where warps load
  /// their own operands, it is the squarest of those, which loads least; or
  /// with `wholeRows`, one band if the rows suffice for all groups.
  static MatrixTiling choose(int64_t rows, int64_t columns, int64_t warps,
                             const Target &target, bool wholeRows = false);

  Layout accumulatorLayout() const;
  /// The layout in which the left operand can come from registers.
  Layout leftOperandLayout(int64_t depth, int64_t elementBytes = 2) const;

  int64_t paddedRows() const { return rowRepeats * rowGroups * rows; }
  int64_t bandColumns() const { return columnRepeats * columns; }
  int64_t paddedColumns() const { return columnGroups * bandColumns(); }

  /// Of one instruction.
  int64_t rows, columns;
  int64_t rowGroups, columnGroups;
  /// Instructions of one group.
  int64_t rowRepeats, columnRepeats;
  /// How a warp holds an accumulator.
  Digits lanes;
};

/// An instruction's lanes each hold a few neighbours of a row: two in every 8x8
/// block on NVIDIA, and eight in every 16x32 block on AMD. If the layout's
/// lanes do too, this is the axis along which those neighbours lie.
std::optional<int> matrixColumnAxis(const Layout &layout);

} // namespace tile
