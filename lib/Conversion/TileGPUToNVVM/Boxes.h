// How TMA addresses a window of an array.
//
// It clips only at a tensor map's extents, so each access gets a map that ends
// where its spans stop. If a stop is not known at launch, the span is *ragged*.
// Its map is then one tile high and movable, and each copy places it so that it
// ends at the stop:
//
//   rows of the array   0 1 2 3 4 5 6 7 8 9      span(3, 4, stop = 6)
//   the map                 [2 3 4 5]            moved by 2 rows
//   the box                   [3 4 5 -]          from the map's row 1
#pragma once

#include "tile/Conversion/TileGPUToThreads/ThreadBuilder.h"

namespace tile::nvvm {

/// A window of an array, cut into boxes that one instruction each can move.
class Boxes {
public:
  /// Issues one instruction, whose buffer lies `offset` bytes into the box's.
  using Issue = llvm::function_ref<void(
      mlir::Value map, mlir::ValueRange coordinates, mlir::Value offset)>;

  Boxes(threads::ThreadBuilder &builder, WindowAccess access,
        const SharedLayout &layout, const Coordinates &box);

  /// Moves the box that starts at `position + offset` in the tile.
  void move(const threads::Position &position, const Coordinates &offset,
            Issue issue) const;

private:
  /// A tensor map, and the window's corner in it.
  struct View {
    mlir::Value map;
    threads::Values corner;
    /// For each coordinate, the tile's axis that moves it, or -1.
    llvm::SmallVector<int> tileAxes;
  };

  TensorMap describe() const;
  PlanValue extentOf(int axis) const;
  View fixedView(const Coordinates &box) const;
  View movedView(const Coordinates &box, int ragged);
  mlir::Value toCoordinate(mlir::Value origin) const;
  threads::Values coordinates(const View &view,
                              const threads::Position &position) const;
  void moveByRows(const threads::Position &position, Issue issue) const;

  threads::ThreadBuilder &builder;
  WindowAccess access;
  llvm::SmallVector<WindowAxis> window;
  const SharedLayout &layout;
  int64_t boxRows;
  View view;

  /// Of a ragged span: how many of its rows come before its stop.
  mlir::Value rows;
  /// If it may start before its array: whether it does, and a view of one row.
  mlir::Value startsEarly;
  View rowView;
};

} // namespace tile::nvvm
