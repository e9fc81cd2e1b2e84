#include "MatrixMoves.h"

#include "tile/Layout/MatrixTiling.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

#include <numeric>

using namespace mlir;
using namespace tile;
using namespace tile::gpu;
using namespace tile::threads;

static NVVM::MMALayout orientationOf(const SharedTile &tile, int rowAxis) {
  return tile.layout.contiguousAxis() == rowAxis ? NVVM::MMALayout::col
                                                 : NVVM::MMALayout::row;
}

/// Lanes 8m to 8m + 7 each give the address of one run of block m.
static Value addressOfRun(const SharedTile &tile, const Position &warp,
                          int rowAxis, int columnAxis,
                          ArrayRef<Coordinates> blocks) {
  ThreadBuilder &builder = tile.builder;
  int across = tile.layout.contiguousAxis() == rowAxis ? columnAxis : rowAxis;
  Position position =
      builder.advance(warp, {{across, 8, 1}}, builder.role.lane);
  Value mine = builder.divide(builder.role.lane, 8);

  // The blocks' least corner keeps the lanes' own steps positive.
  Coordinates corner = blocks.front();
  for (const Coordinates &block : blocks)
    for (auto [least, index] : llvm::zip_equal(corner, block))
      least = std::min(least, index);
  for (auto [axis, index] : llvm::enumerate(position)) {
    Value step = builder.i32(blocks.front()[axis] - corner[axis]);
    for (auto [number, block] : llvm::drop_begin(llvm::enumerate(blocks)))
      step = builder.createOrFold<arith::SelectOp>(
          builder.equals(mine, static_cast<int64_t>(number)),
          builder.i32(block[axis] - corner[axis]), step);
    index = builder.add(index, step);
  }
  return tile.address(position, corner);
}

Values nvvm::loadBlocks(const SharedTile &source, const Position &warp,
                        int rowAxis, int columnAxis,
                        ArrayRef<Coordinates> blocks) {
  ThreadBuilder &builder = source.builder;
  Type type = builder.getI32Type();
  if (blocks.size() > 1)
    type = LLVM::LLVMStructType::getLiteral(
        builder.getContext(), SmallVector<Type>(blocks.size(), type));
  Value loaded = builder.make<NVVM::LdMatrixOp>(
      type, addressOfRun(source, warp, rowAxis, columnAxis, blocks),
      blocks.size(), orientationOf(source, rowAxis),
      builder.getAttr<NVVM::LdStMatrixShapeAttr>(8, 8),
      NVVM::LdStMatrixEltType::B16);
  if (blocks.size() == 1)
    return {loaded};
  return llvm::map_to_vector(
      llvm::seq<int64_t>(std::ssize(blocks)), [&](int64_t index) -> Value {
        return builder.make<LLVM::ExtractValueOp>(loaded, index);
      });
}

/// The register for the block at that offset in a fragment.
static Value blockOf(ThreadBuilder &builder, const Fragment &fragment,
                     Coordinates offset) {
  Value low = fragment.elements.at(offset);
  ++offset[*matrixColumnAxis(fragment.layout)];
  return builder.make<LLVM::BitcastOp>(
      builder.getI32Type(),
      builder.gather({low, fragment.elements.at(offset)}));
}

static bool suitsBlocks(const Layout &layout, const SharedTile &tile) {
  return matrixColumnAxis(layout) && elementBytes(tile.element) == 2 &&
         tile.layout.panel % 8 == 0 &&
         llvm::any_of(layout.getLanes(), [&](const Digit &lane) {
           return lane.axis == tile.layout.contiguousAxis();
         });
}

/// Calls `move` with the blocks of each instruction. Those that differ in their
/// row come together, so that few patterns of addresses recur.
static void forEachMove(SmallVector<Coordinates> offsets, int columnAxis,
                        const SharedTile &tile,
                        function_ref<void(ArrayRef<Coordinates>)> move) {
  int contiguous = tile.layout.contiguousAxis();
  llvm::erase_if(offsets, [&](const Coordinates &offset) {
    return offset[columnAxis] % 2 != 0;
  });
  llvm::sort(offsets, [&](const Coordinates &a, const Coordinates &b) {
    return std::tie(a[contiguous], a) < std::tie(b[contiguous], b);
  });
  size_t count = std::gcd(offsets.size(), 4);
  for (ArrayRef rest = offsets; !rest.empty(); rest = rest.drop_front(count))
    move(rest.take_front(count));
}

bool nvvm::storeMatrices(ThreadBuilder &builder, const Fragment &fragment,
                         const SharedTile &destination) {
  if (fragment.padded || !suitsBlocks(fragment.layout, destination))
    return false;
  int columnAxis = *matrixColumnAxis(fragment.layout);
  int rowAxis = fragment.layout.getLanes().back().axis;
  forEachMove(llvm::to_vector(llvm::make_first_range(fragment.elements)),
              columnAxis, destination, [&](ArrayRef<Coordinates> blocks) {
                Value address = addressOfRun(destination, fragment.warp,
                                             rowAxis, columnAxis, blocks);
                auto pairs =
                    llvm::map_to_vector(blocks, [&](const Coordinates &offset) {
                      return blockOf(builder, fragment, offset);
                    });
                builder.make<NVVM::StMatrixOp>(
                    address, pairs, orientationOf(destination, rowAxis),
                    builder.getAttr<NVVM::LdStMatrixShapeAttr>(8, 8),
                    NVVM::LdStMatrixEltType::B16);
              });
  return true;
}

Values nvvm::loadMatrices(ThreadBuilder &builder, const Layout &layout,
                          const SharedTile &source) {
  if (!suitsBlocks(layout, source) ||
      !llvm::equal(layout.getExtents(), source.shape))
    return {};
  int columnAxis = *matrixColumnAxis(layout);
  Position warp = builder.warpPosition(layout);
  Values elements(countOf(layout.getRegisters()));
  forEachMove(
      llvm::to_vector(layout.registerOffsets()), columnAxis, source,
      [&](ArrayRef<Coordinates> blocks) {
        Values pairs = loadBlocks(source, warp, layout.getLanes().back().axis,
                                  columnAxis, blocks);
        for (auto [block, pair] : llvm::zip_equal(blocks, pairs)) {
          Coordinates offset = block;
          for (Value element : builder.scatter(builder.make<LLVM::BitcastOp>(
                   VectorType::get(2, source.element), pair))) {
            elements[layout.registerAt(offset)] = element;
            ++offset[columnAxis];
          }
        }
      });
  return elements;
}
