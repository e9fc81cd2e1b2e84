// A thread's accesses to a tile in shared memory.
#pragma once

#include "tile/Conversion/TileGPUToThreads/ThreadBuilder.h"

namespace tile::threads {

/// What one thread holds of a tile, or of a box cut from one.
struct Fragment {
  /// This thread's elements of a whole operand.
  static Fragment of(ThreadBuilder &builder, mlir::Value tile);

  const Layout &layout;
  /// Of the warp's first element.
  Position warp;
  /// Whether some of the elements may lie outside the tile.
  bool padded = false;
  /// By their offset from the thread's first.
  std::map<Coordinates, mlir::Value> elements;
};

class SharedTile {
public:
  SharedTile(ThreadBuilder &builder, mlir::Value base,
             const SharedLayout &layout, llvm::ArrayRef<int64_t> shape,
             mlir::Type element);
  /// An operand that is in shared memory.
  SharedTile(ThreadBuilder &builder, mlir::Value tile);

  /// Of the element at `position + offset`. As much of the offset as the
  /// swizzle allows is added last, so that accesses share their arithmetic.
  mlir::Value address(const Position &position,
                      const Coordinates &offset) const;

  /// Each element of the tile is written by one thread; padding is left alone.
  void write(const Fragment &fragment) const;
  void zeroPadding() const;
  Values read(const Layout &registers) const;

  /// Has the role's threads fill the whole buffer, padding included, in runs of
  /// `length` along the contiguous axis. `source` gives the run at a position;
  /// `batch` of them are asked for before the first is stored.
  void fill(int64_t length, int64_t batch,
            llvm::function_ref<mlir::Value(const Position &)> source) const;

  ThreadBuilder &builder;
  mlir::Value base;
  const SharedLayout &layout;
  llvm::SmallVector<int64_t> shape;
  mlir::Type element;

private:
  int64_t runLength(int64_t available) const;
  void
  forEachRun(int64_t length, int64_t batch,
             llvm::function_ref<void(llvm::ArrayRef<Position>)> body) const;
};

} // namespace tile::threads
