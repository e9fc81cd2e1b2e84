// Reductions within a thread and across a warp's lanes, and matmuls that do not
// run on the tensor cores.

#include "tile/Conversion/TileGPUToThreads/Lowerings.h"
#include "tile/Conversion/TileGPUToThreads/SharedTile.h"
#include "tile/Dialect/Tile/IR/Combiner.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;
using namespace tile::gpu;
using namespace tile::threads;

/// In pairs, so that the steps do not all wait for each other.
static Value combineAll(ThreadBuilder &builder, Combiner combiner,
                        ArrayRef<Value> terms) {
  if (terms.size() == 1)
    return terms.front();
  Value left =
      combineAll(builder, combiner, terms.take_front(terms.size() / 2));
  Value right =
      combineAll(builder, combiner, terms.drop_front(terms.size() / 2));
  return combine(builder, builder.getLoc(), combiner, left, right);
}

static Value exchange(ThreadBuilder &builder, Value value, int64_t mask) {
  return builder.byWords(value, [&](Value word) {
    return builder.instructions.exchange(builder, word, mask);
  });
}

static void reduce(ThreadBuilder &builder, Combiner combiner, Value source,
                   int axis, bool acrossLanes) {
  const Layout &layout = layoutOf(source);
  Layout collapsed = layout.collapsed(axis);
  Position position = builder.threadPosition(layout);
  // Only the padding along the axis could reach a real element.
  Coordinates shape = layout.getExtents();
  shape[axis] = tileType(source).getDimSize(axis);

  SmallVector<Values> terms(countOf(collapsed.getRegisters()));
  for (auto [offset, element] :
       llvm::zip_equal(layout.registerOffsets(), builder.elementsOf(source))) {
    Value term = element;
    if (Value inside = builder.isInside(position, offset, layout, shape))
      term = builder.make<arith::SelectOp>(
          inside, term,
          builder.make<arith::ConstantOp>(
              identityOf(combiner, term.getType())));
    terms[collapsed.registerAt(offset)].push_back(term);
  }
  auto totals = llvm::map_to_vector(terms, [&](const Values &own) {
    return combineAll(builder, combiner, own);
  });

  int64_t weight = 1;
  for (const Digit &digit : layout.getLanes()) {
    if (acrossLanes && digit.axis == axis)
      for (int64_t mask = weight; mask < weight * digit.radix; mask *= 2)
        for (Value &total : totals)
          total = combine(builder, builder.getLoc(), combiner, total,
                          exchange(builder, total, mask));
    weight *= digit.radix;
  }
  builder.define(totals);
}

static void lowerReduce(ThreadBuilder &builder, ReduceOp op) {
  reduce(builder, op.getCombiner(), op.getSource(),
         static_cast<int>(op.getAxis()), /*acrossLanes=*/true);
}

static void lowerPartialReduce(ThreadBuilder &builder, PartialReduceOp op) {
  reduce(builder, op.getCombiner(), op.getSource(),
         static_cast<int>(op.getAxis()), !op.getPerLane());
}

static Value multiplyAdd(ThreadBuilder &builder, Value a, Value b, Value sum) {
  if (isa<FloatType>(sum.getType()))
    return builder.make<math::FmaOp>(a, b, sum);
  return builder.add(builder.make<arith::MulIOp>(a, b), sum);
}

/// At each step along the depth, a thread reads the factors of its own rows and
/// columns from shared memory, once each.
static void lowerMatmul(ThreadBuilder &builder, MatmulOp op) {
  const Layout &layout = layoutOf(op);
  Type element = op.getType().getElementType();
  std::array factors = {SharedTile(builder, op.getLhs()),
                        SharedTile(builder, op.getRhs())};
  Position position = builder.threadPosition(layout);
  auto loop = builder.make<scf::ForOp>(
      builder.i32(0), builder.i32(factors[0].shape[1]), builder.i32(1),
      builder.elementsOf(op.getAccumulator()));
  builder.setInsertionPointToStart(loop.getBody());

  std::map<std::pair<int, int64_t>, Value> loaded;
  auto factorAt = [&](int axis, int64_t offset) {
    Value &value = loaded[{axis, offset}];
    if (value)
      return value;
    const SharedTile &factor = factors[axis];
    Position at(2, loop.getInductionVar());
    at[axis] = builder.add(position[axis], offset);
    if (layout.getExtents()[axis] > factor.shape[axis])
      at[axis] = builder.make<arith::MinSIOp>(
          at[axis], builder.i32(factor.shape[axis] - 1));
    value = builder.load(factor.address(at, {0, 0}), factor.element, 1);
    if (value.getType() != element)
      value = builder.make<arith::ExtFOp>(element, value);
    return value;
  };

  Values sums;
  for (auto [offset, sum] :
       llvm::zip_equal(layout.registerOffsets(), loop.getRegionIterArgs())) {
    Value left = factorAt(0, offset[0]);
    sums.push_back(multiplyAdd(builder, left, factorAt(1, offset[1]), sum));
  }
  builder.make<scf::YieldOp>(sums);
  builder.setInsertionPointAfter(loop);
  builder.define(loop.getResults());
}

/// Unless a vendor says otherwise, an `mma` is over when it returns.
static void lowerWait(ThreadBuilder &builder, WaitOp op) {
  for (Value accumulator : op.getAccumulators())
    builder.define(builder.elementsOf(accumulator));
}

void threads::addReductionLowerings(Lowerings &lowerings) {
  lowerings.add(lowerReduce);
  lowerings.add(lowerPartialReduce);
  lowerings.add(lowerMatmul);
  lowerings.add(lowerWait);
}
