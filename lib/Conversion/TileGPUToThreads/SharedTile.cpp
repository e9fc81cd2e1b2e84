#include "tile/Conversion/TileGPUToThreads/SharedTile.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numeric>

using namespace mlir;
using namespace tile;
using namespace tile::gpu;
using namespace tile::threads;

Fragment Fragment::of(ThreadBuilder &builder, Value tile) {
  const Layout &layout = layoutOf(tile);
  Fragment fragment{
      layout, builder.warpPosition(layout),
      !llvm::equal(layout.getExtents(), tileType(tile).getShape())};
  for (auto [offset, element] :
       llvm::zip_equal(layout.registerOffsets(), builder.elementsOf(tile)))
    fragment.elements[offset] = element;
  return fragment;
}

SharedTile::SharedTile(ThreadBuilder &builder, Value base,
                       const SharedLayout &layout, ArrayRef<int64_t> shape,
                       Type element)
    : builder(builder), base(base), layout(layout), shape(shape),
      element(element) {}

SharedTile::SharedTile(ThreadBuilder &builder, Value tile)
    : SharedTile(builder, builder.lowered(tile), sharedLayoutOf(tile),
                 tileType(tile).getShape(), getElementTypeOrSelf(tile)) {}

/// The bits that the swizzle flips in an offset.
static Value swizzleOf(ThreadBuilder &builder, const SharedLayout &layout,
                       Value offset) {
  if (layout.flips.empty())
    return builder.make<arith::AndIOp>(
        builder.make<arith::ShRUIOp>(offset,
                                     builder.i32(SharedLayout::swizzleShift)),
        builder.i32(layout.swizzleMask()));
  Value bits = builder.i32(0);
  for (auto [index, flip] : llvm::enumerate(layout.flips)) {
    Value bit = builder.remainder(
        builder.divide(offset, SharedLayout::lineBytes << index), 2);
    bits = builder.createOrFold<arith::XOrIOp>(
        builder.multiply(bit, flip * SharedLayout::chunkBytes), bits);
  }
  return bits;
}

Value SharedTile::address(const Position &position,
                          const Coordinates &offset) const {
  int axis = layout.contiguousAxis();
  int64_t bytes = elementBytes(element);
  Coordinates strides = layout.strides(), rest = offset;

  Value index = position[axis];
  if (layout.panelCount() > 1) {
    // Only the step within a panel can carry the position over into the next.
    rest[axis] -= offset[axis] % layout.panel;
    Value column = builder.add(index, offset[axis] % layout.panel);
    index = builder.add(builder.remainder(column, layout.panel),
                        builder.multiply(builder.divide(column, layout.panel),
                                         layout.panelStride()));
  }
  for (int other : ArrayRef(layout.order).drop_front())
    index =
        builder.add(index, builder.multiply(position[other], strides[other]));

  Value variable = builder.multiply(index, bytes);
  int64_t fixed = layout.offsetOf(rest) * bytes;
  if (layout.swizzleBytes != 0) {
    variable = builder.add(variable, fixed % layout.swizzlePeriod());
    fixed -= fixed % layout.swizzlePeriod();
    variable = builder.make<arith::XOrIOp>(
        variable, swizzleOf(builder, layout, variable));
  }
  return builder.offsetBytes(builder.offsetBytes(base, variable),
                             builder.i32(fixed));
}

int64_t SharedTile::runLength(int64_t available) const {
  int64_t widest = builder.kernel.target.vectorBytes / elementBytes(element);
  return std::gcd(std::gcd(available, widest),
                  std::gcd(layout.panel, shape[layout.contiguousAxis()]));
}

void SharedTile::write(const Fragment &fragment) const {
  builder.when(builder.ownsElements(fragment.layout), [&] {
    if (builder.instructions.storeMatrices(builder, fragment, *this))
      return;
    int axis = layout.contiguousAxis();
    int64_t length = runLength(fragment.layout.threadRun(axis));
    Position position = builder.advance(
        fragment.warp, fragment.layout.getLanes(), builder.role.lane);
    for (const Coordinates &offset :
         llvm::make_first_range(fragment.elements)) {
      if (offset[axis] % length != 0)
        continue;
      Values run;
      for (Coordinates next = offset; std::ssize(run) < length; ++next[axis])
        run.push_back(fragment.elements.at(next));
      Value inside = fragment.padded ? builder.isInside(position, offset,
                                                        fragment.layout, shape)
                                     : Value();
      builder.when(inside, [&] {
        builder.store(builder.gather(run), address(position, offset));
      });
    }
  });
}

Values SharedTile::read(const Layout &registers) const {
  if (Values elements =
          builder.instructions.loadMatrices(builder, registers, *this);
      !elements.empty())
    return elements;
  int axis = layout.contiguousAxis();
  int64_t length = runLength(registers.threadRun(axis));
  Position position = builder.threadPosition(registers);
  Values elements(countOf(registers.getRegisters()));
  for (const Run &run : runsOf(registers, axis, length)) {
    // Padding may hold anything, so it reads the tile's first elements.
    Value from = address(position, run.offset);
    if (Value inside = builder.isInside(position, run.offset, registers, shape))
      from = builder.make<LLVM::SelectOp>(inside, from, base);
    for (auto [index, value] :
         llvm::zip_equal(run.registers,
                         builder.scatter(builder.load(from, element, length))))
      elements[index] = value;
  }
  return elements;
}

void SharedTile::forEachRun(int64_t length, int64_t batch,
                            function_ref<void(ArrayRef<Position>)> body) const {
  Digits digits;
  for (int axis : layout.order) {
    int64_t stride = axis == layout.contiguousAxis() ? length : 1;
    digits.push_back({axis, layout.extents[axis] / stride, stride});
  }
  int64_t runs = countOf(digits), threads = builder.role.count;
  batch = runs % threads == 0 ? std::gcd(batch, runs / threads) : 1;

  auto loop = builder.make<scf::ForOp>(builder.role.thread, builder.i32(runs),
                                       builder.i32(threads * batch));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(loop.getBody());
  SmallVector<Position> positions;
  for (int64_t i = 0; i < batch; ++i)
    positions.push_back(
        builder.advance(builder.origin(shape.size()), digits,
                        builder.add(loop.getInductionVar(), i * threads)));
  body(positions);
}

void SharedTile::fill(int64_t length, int64_t batch,
                      function_ref<Value(const Position &)> source) const {
  forEachRun(length, batch, [&](ArrayRef<Position> positions) {
    for (auto [position, run] :
         llvm::zip_equal(positions, llvm::map_to_vector(positions, source)))
      builder.store(run, address(position, Coordinates(shape.size())));
  });
}

void SharedTile::zeroPadding() const {
  if (llvm::equal(layout.extents, shape))
    return;
  int64_t length = runLength(layout.panel);
  Value zero = builder.make<arith::ConstantOp>(builder.getZeroAttr(element));
  forEachRun(length, 1, [&](ArrayRef<Position> positions) {
    const Position &position = positions.front();
    Value inside;
    for (auto [index, size] : llvm::zip_equal(position, shape))
      inside = builder.both(inside, builder.below(index, builder.i32(size)));
    builder.when(builder.equals(inside, 0), [&] {
      builder.store(builder.gather(Values(length, zero)),
                    address(position, Coordinates(shape.size())));
    });
  });
}
