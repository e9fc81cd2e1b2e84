// Each thread reads the rows of a small square, turns it in registers, and
// writes its columns. Neighbouring lanes take the squares along a diagonal, so
// that they meet in no bank on either side.

#include "tile/Conversion/TileGPUToThreads/Transposition.h"

#include "tile/Conversion/TileGPUToThreads/Words.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;
using namespace tile::threads;

/// Transposes a square whose rows are one word each. Every round interleaves
/// the first half of the elements with the second.
static Values transposeWords(ThreadBuilder &builder, Values words) {
  size_t half = words.size() / 2;
  for (size_t round = 0; round < half; ++round) {
    Values next;
    for (size_t first = 0; first < half; ++first)
      llvm::append_range(next, zip(builder, words[first], words[first + half],
                                   4 / std::ssize(words)));
    words = next;
  }
  return words;
}

static SmallVector<Values> transposeSquare(ThreadBuilder &builder,
                                           ArrayRef<Values> rows) {
  size_t width = rows.front().size(), perWord = rows.size() / width;
  SmallVector<Values> columns(rows.size());
  for (; !rows.empty(); rows = rows.drop_front(perWord))
    for (size_t across = 0; across < width; ++across) {
      Values words =
          llvm::map_to_vector(rows.take_front(perWord),
                              [&](const Values &row) { return row[across]; });
      for (auto [index, word] : llvm::enumerate(transposeWords(builder, words)))
        columns[across * perWord + index].push_back(word);
    }
  return columns;
}

void threads::copyTransposed(const SharedTile &source,
                             const SharedTile &destination, bool interleaved) {
  ThreadBuilder &builder = source.builder;
  int down = destination.layout.contiguousAxis(), across = 1 - down;
  int64_t bytes = gpu::elementBytes(source.element);
  int64_t side = std::min<int64_t>(8, 16 / bytes);
  int64_t high = source.shape[down] / side, wide = source.shape[across] / side;

  auto loop =
      builder.make<scf::ForOp>(builder.role.thread, builder.i32(high * wide),
                               builder.i32(builder.role.count));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(loop.getBody());
  Value number = loop.getInductionVar();
  Value column = builder.remainder(number, wide);
  Value row = builder.remainder(
      builder.add(builder.divide(number, wide), column), high);
  Position to = builder.origin(2);
  to[across] = builder.multiply(column, side);
  Position from = to;
  to[down] = builder.multiply(row, side);

  // Which row of the source each place along `down` takes.
  Digits within = {{down, side, 1}}, squares = {{down, high, side}};
  if (interleaved) {
    within = {{down, 2, 1}, {down, 2, 8}, {down, 2, 2}};
    squares = {{down, 2, 4}, {down, high / 2, 16}};
  }
  from = builder.advance(from, squares, row);

  SmallVector<Values> rows;
  for (int64_t index : llvm::seq(side))
    rows.push_back(builder.scatter(
        builder.load(source.address(from, positionOf(within, index, 2)),
                     builder.getI32Type(), side * bytes / 4)));
  Coordinates offset(2);
  for (const Values &words : transposeSquare(builder, rows)) {
    builder.store(builder.gather(words), destination.address(to, offset));
    ++offset[across];
  }
}
