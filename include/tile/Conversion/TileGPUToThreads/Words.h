// Narrow elements, as the 32-bit registers that hold them.
#pragma once

#include "tile/Conversion/TileGPUToThreads/ThreadBuilder.h"

namespace tile::threads {

/// Packs elements into `i32`s, first ones lowest. Zeros fill up the last.
Values wordsOf(ThreadBuilder &builder, mlir::ValueRange elements);

/// The inverse of `wordsOf`, which undoes this at no cost.
Values elementsIn(ThreadBuilder &builder, mlir::Value word, mlir::Type element);

/// A word of four of the eight bytes of `a` and `b`, which count from `a`.
mlir::Value pickBytes(ThreadBuilder &builder, mlir::Value a, mlir::Value b,
                      std::array<int32_t, 4> bytes);

/// Takes units of 1 or 2 bytes from `a` and `b` in turn.
std::array<mlir::Value, 2> zip(ThreadBuilder &builder, mlir::Value a,
                               mlir::Value b, int64_t unitBytes);

/// The elements of a word start at multiples of their width.
struct WordPlace {
  mlir::Value word;
  int64_t bit;
};

/// Where an element already lies in a word, if it was loaded or made in one.
std::optional<WordPlace> placeOf(ThreadBuilder &builder, mlir::Value element);

/// Maps a thread's elements in twos; an odd one is paired with itself.
/// `convert` returns the results as a vector.
Values
mapPairs(ThreadBuilder &builder, mlir::ValueRange elements,
         llvm::function_ref<mlir::Value(mlir::Value, mlir::Value)> convert);

} // namespace tile::threads
