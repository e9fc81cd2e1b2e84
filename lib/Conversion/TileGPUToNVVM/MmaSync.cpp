// Matmuls on the tensor cores before Hopper: mma.sync m16n8k16, whose operands
// each warp brings into its registers, one step of the depth at a time.

#include "MatrixMoves.h"
#include "NVVMLowerings.h"

using namespace mlir;
using namespace tile;
using namespace tile::gpu;
using namespace tile::threads;

static constexpr int64_t rows = 16, columns = 8, depthStep = 16, block = 8;

/// Where a warp's instructions start along an axis, from its first element.
static SmallVector<int64_t> startsAlong(const Layout &layout, int axis,
                                        int64_t size) {
  SetVector<int64_t> starts;
  for (const Coordinates &offset : layout.registerOffsets())
    if (offset[axis] % size == 0)
      starts.insert(offset[axis]);
  return llvm::to_vector(starts);
}

/// Adds to the four sums of a 16x8 tile.
static void multiply(ThreadBuilder &builder, Type element, ValueRange a,
                     ValueRange b, ArrayRef<Value *> sums) {
  // NVVM takes pairs of f16 as vectors, and pairs of bf16 as integers.
  Type pair = builder.getI32Type();
  if (element.isF16())
    pair = VectorType::get(2, element);
  auto retype = [&](ValueRange registers) {
    return llvm::map_to_vector(registers, [&](Value value) {
      return builder.createOrFold<LLVM::BitcastOp>(pair, value);
    });
  };
  Values before(llvm::make_pointee_range(sums)), left = retype(a),
                                                 right = retype(b);
  NVVM::MMATypes type =
      element.isF16() ? NVVM::MMATypes::f16 : NVVM::MMATypes::bf16;
  Value after = builder.make<NVVM::MmaOp>(
      LLVM::LLVMStructType::getLiteral(
          builder.getContext(), SmallVector<Type>(4, builder.getF32Type())),
      left, right, before, ArrayRef<int64_t>{rows, columns, depthStep},
      std::nullopt, std::nullopt, std::array{type, type},
      std::array{NVVM::MMALayout::row, NVVM::MMALayout::col});
  for (auto [index, sum] : llvm::enumerate(sums))
    *sum =
        builder.make<LLVM::ExtractValueOp>(after, static_cast<int64_t>(index));
}

static void lowerMma(ThreadBuilder &builder, MmaOp op) {
  const Layout &layout = layoutOf(op);
  Position warp = builder.warpPosition(layout);
  SmallVector<int64_t> downs = startsAlong(layout, 0, rows),
                       acrosses = startsAlong(layout, 1, columns);
  SharedTile right(builder, op.getRhs());
  std::optional<Fragment> held;
  if (isInRegisters(op.getLhs().getType()))
    held.emplace(Fragment::of(builder, op.getLhs()));

  auto leftAt = [&](int64_t row, int64_t depth) -> Values {
    SmallVector<Coordinates> blocks;
    for (int64_t along : {depth, depth + block})
      blocks.append({{row, along}, {row + block, along}});
    if (!held)
      return nvvm::loadBlocks(SharedTile(builder, op.getLhs()),
                              {warp[0], builder.i32(0)}, 0, 1, blocks);
    return llvm::map_to_vector(blocks, [&](const Coordinates &offset) {
      return nvvm::blockOf(builder, *held, offset);
    });
  };
  auto rightAt = [&](ArrayRef<int64_t> starts, int64_t depth) {
    SmallVector<Coordinates> blocks;
    for (int64_t column : starts)
      blocks.append({{depth, column}, {depth + block, column}});
    return nvvm::loadBlocks(right, {builder.i32(0), warp[1]}, 1, 0, blocks);
  };

  Values sums = builder.elementsOf(op.getAccumulator());
  auto sumsAt = [&](int64_t row, int64_t column) {
    SmallVector<Value *> own;
    for (int64_t down : {row, row + block})
      for (int64_t across : {column, column + 1})
        own.push_back(&sums[layout.registerAt({{down, across}})]);
    return own;
  };

  for (int64_t depth = 0; depth < right.shape[0]; depth += depthStep) {
    auto lefts = llvm::map_to_vector(
        downs, [&](int64_t row) { return leftAt(row, depth); });
    // One ldmatrix serves two instructions' columns.
    for (size_t first = 0; first < acrosses.size(); first += 2) {
      ArrayRef<int64_t> starts = ArrayRef(acrosses).slice(first).take_front(2);
      Values rights = rightAt(starts, depth);
      for (auto [index, column] : llvm::enumerate(starts))
        for (auto [row, left] : llvm::zip_equal(downs, lefts))
          multiply(builder, right.element, left,
                   ArrayRef(rights).slice(2 * index, 2), sumsAt(row, column));
    }
  }
  builder.define(sums);
}

void nvvm::addMmaSyncLowerings(Lowerings &lowerings) {
  lowerings.add(lowerMma);
}
