// The operations of ShapeOps.td.

#include "Semantics.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace tile;
using namespace tile::interpreter;

/// Writes, in row-major order, the elements that `strides` lead to from
/// `source`. Returns the end of what it wrote.
static Element *copyStrided(const Element *source, ArrayRef<int64_t> shape,
                            ArrayRef<int64_t> strides, Element *target) {
  for (int64_t i = 0; i < shape.front(); ++i) {
    const Element *part = source + i * strides.front();
    if (shape.size() == 1)
      *target++ = *part;
    else
      target =
          copyStrided(part, shape.drop_front(), strides.drop_front(), target);
  }
  return target;
}

static Tile restride(const Tile &source, Type type, ArrayRef<int64_t> strides) {
  Tile result(type);
  copyStrided(source.begin(), shapeOf(type), strides, result.begin());
  return result;
}

static void runSplat(SplatOp op, Frame &frame) {
  frame[op] = Tile(op.getType(), frame.tile(op.getSource())[0]);
}

static void runIota(IotaOp op, Frame &frame) {
  ArrayRef<int64_t> shape = op.getType().getShape();
  int64_t size = shape[op.getAxis()];
  int64_t stride = computeStrides(shape)[op.getAxis()];
  Tile result(op.getType());
  for (int64_t i = 0; i < result.size(); ++i)
    result[i].integer = i / stride % size;
  Format(op.getType()).narrow(result);
  frame[op] = std::move(result);
}

static void runBroadcast(BroadcastOp op, Frame &frame) {
  ArrayRef<int64_t> shape = op.getSource().getType().getShape();
  SmallVector<int64_t> strides = computeStrides(shape);
  for (auto [size, stride] : llvm::zip_equal(shape, strides))
    if (size == 1)
      stride = 0;
  frame[op] = restride(frame.tile(op.getSource()), op.getType(), strides);
}

static void runTranspose(TransposeOp op, Frame &frame) {
  SmallVector<int64_t> strides =
      computeStrides(op.getSource().getType().getShape());
  frame[op] = restride(frame.tile(op.getSource()), op.getType(),
                       applyPermutation(strides, op.getPermutation()));
}

/// `positionOf` takes the index of a result's element, and its position along
/// the axis.
template <typename Op>
static void readAlong(Op op, Frame &frame,
                      function_ref<int64_t(int64_t, int64_t)> positionOf) {
  const Tile &source = frame.tile(op.getSource());
  int64_t from = op.getSource().getType().getDimSize(op.getAxis());
  int64_t to = op.getType().getDimSize(op.getAxis());
  int64_t inner = computeStrides(op.getType().getShape())[op.getAxis()];
  Tile result(op.getType(), Format(op.getType()).poison());
  for (int64_t i = 0; i < result.size(); ++i)
    if (int64_t at = positionOf(i, i / inner % to); at >= 0 && at < from)
      result[i] = source[(i / inner / to * from + at) * inner + i % inner];
  frame[op] = std::move(result);
}

static void runSlice(SliceOp op, Frame &frame) {
  SmallVector<int64_t> positions = op.getPositions();
  readAlong(op, frame, [&](int64_t, int64_t at) { return positions[at]; });
}

static void runTake(TakeOp op, Frame &frame) {
  const Tile &positions = frame.tile(op.getPositions());
  readAlong(op, frame,
            [&](int64_t i, int64_t) { return positions[i].integer; });
}

/// The same elements in the same order, as a value of their own.
template <typename Op>
static void runRenaming(Op op, Frame &frame) {
  Tile result = frame.tile(op.getSource());
  result.loan = nullptr;
  frame[op] = std::move(result);
}

void interpreter::defineShapes(Semantics &semantics) {
  semantics.define<SplatOp>(runSplat);
  semantics.define<IotaOp>(runIota);
  semantics.define<BroadcastOp>(runBroadcast);
  semantics.define<TransposeOp>(runTranspose);
  semantics.define<SliceOp>(runSlice);
  semantics.define<TakeOp>(runTake);
  semantics.define<ReshapeOp>(runRenaming<ReshapeOp>);
  semantics.define<ItemOp>(runRenaming<ItemOp>);
}
