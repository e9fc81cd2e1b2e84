// Reductions within a thread and across a warp's lanes.

#include "tile/Conversion/TileGPUToThreads/Lowerings.h"
#include "tile/Dialect/Tile/IR/Combiner.h"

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
  Value total = combine(builder, builder.getLoc(), combiner, left, right);
  // Whether a term's product may be contracted is for that product to say.
  if (auto sum = total.getDefiningOp<arith::AddFOp>())
    sum.setFastmath(arith::FastMathFlags::contract);
  return total;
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

void threads::addReductionLowerings(Lowerings &lowerings) {
  lowerings.add(lowerReduce);
  lowerings.add(lowerPartialReduce);
}
