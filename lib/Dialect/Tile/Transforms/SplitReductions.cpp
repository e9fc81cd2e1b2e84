#include "PartialResults.h"
#include "Scalars.h"
#include "SplitCount.h"

#include "tile/Analysis/Conflicts.h"
#include "tile/Analysis/Spread.h"
#include "tile/Dialect/Tile/IR/Combiner.h"
#include "tile/Dialect/Tile/IR/Ops.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace tile {
#define GEN_PASS_DEF_SPLITREDUCTIONS
#include "tile/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace tile

using namespace mlir;
using namespace tile;

/// With more rows than this, a fused loop is bound by arithmetic, not memory.
constexpr int64_t mostRows = 16;
/// How many numbers, and how many splits, one round of merging loads at once.
constexpr int64_t roundElements = 20 << 10, roundSplits = 16;

namespace {

/// The scratch array for one carried value: [item, split, its long axes...].
class Partials {
public:
  Partials(OpBuilder &builder, Value carried, Value items, Value splits);

  void store(OpBuilder &builder, Value value, Value item, Value split) const;
  /// Past the last split, this gives `fill`.
  Value load(OpBuilder &builder, Value fill, Value item, Value split) const;

private:
  SmallVector<Value> origins(OpBuilder &builder, Value item, Value split) const;

  Value carried, array;
  SmallVector<int64_t> shape, sizes;
  SmallVector<Value> stops;
};

class Splitter {
public:
  Splitter(GridOp grid, scf::ForOp loop, PartialResults results, int forced)
      : grid(grid), loop(loop), results(std::move(results)), builder(grid),
        loc(loop.getLoc()), s(builder, loc),
        splits(forced ? s.get(forced) : chooseSplits(grid, loop)) {}

  void run();

private:
  void buildMergingGrid(Value isSplit);
  SmallVector<Value> buildMergingLoop(Value item, const IRMapping &outer);
  void restrictLoop(Value split);
  void finishOrSave(Value split);
  Value numberOfItem(ValueRange indices);
  Value identity(unsigned index, ArrayRef<int64_t> shape);

  GridOp grid;
  scf::ForOp loop;
  PartialResults results;
  OpBuilder builder;
  Location loc;
  Scalars s;
  Value splits;
  SmallVector<Value> counts;
  SmallVector<Partials> partials;
};

} // namespace

Partials::Partials(OpBuilder &builder, Value carried, Value items, Value splits)
    : carried(carried), sizes{0, 0} {
  for (int64_t axis : longAxes(carried)) {
    shape.push_back(shapeOf(carried)[axis]);
    stops.push_back(Scalars(builder, carried.getLoc()).get(shape.back()));
  }
  sizes.append(shape);
  SmallVector<Value> extents{items, splits};
  extents.append(stops);

  Type element = getElementTypeOrSelf(carried);
  bool isAligned = !shape.empty() && !element.isInteger(1) &&
                   shape.back() * element.getIntOrFloatBitWidth() % 128 == 0;
  auto type = ArrayType::get(builder.getContext(), extents.size(), element,
                             extents.size() - 1, isAligned, isAligned);
  array = ScratchOp::create(builder, carried.getLoc(), type, extents);
}

SmallVector<Value> Partials::origins(OpBuilder &builder, Value item,
                                     Value split) const {
  SmallVector<Value> origins{item, split};
  origins.append(shape.size(), Scalars(builder, carried.getLoc()).get(0));
  return origins;
}

void Partials::store(OpBuilder &builder, Value value, Value item,
                     Value split) const {
  Location loc = carried.getLoc();
  value = Spread{value, llvm::to_vector<2>(llvm::seq<int64_t>(shape.size()))}
              .materialize(builder, loc, shape);
  StoreOp::create(builder, loc, value, array, origins(builder, item, split),
                  sizes, stops, /*mask=*/Value(), /*combiner=*/nullptr);
}

Value Partials::load(OpBuilder &builder, Value fill, Value item,
                     Value split) const {
  Location loc = carried.getLoc();
  Type type = fill.getType();
  if (!shape.empty())
    type = RankedTensorType::get(shape, type);
  Value value =
      LoadOp::create(builder, loc, type, array, origins(builder, item, split),
                     sizes, stops, fill, /*mask=*/Value());
  return Spread{value, longAxes(carried)}.materialize(builder, loc,
                                                      shapeOf(carried));
}

Value Splitter::numberOfItem(ValueRange indices) {
  Value number = s.get(0);
  for (auto [index, extent] : llvm::zip(indices, counts))
    number = s.add(index, s.mul(extent, number));
  return number;
}

Value Splitter::identity(unsigned index, ArrayRef<int64_t> shape) {
  Type element = getElementTypeOrSelf(loop.getResult(index));
  Value scalar = arith::ConstantOp::create(
      builder, loc, identityOf(results.combinerOf(index), element));
  return Spread{scalar, {}}.materialize(builder, loc, shape);
}

SmallVector<Value> Splitter::buildMergingLoop(Value item,
                                              const IRMapping &outer) {
  int64_t elements = 0;
  SmallVector<Value> starts;
  for (OpResult result : loop.getResults()) {
    elements += llvm::product_of(shapeOf(result));
    starts.push_back(identity(result.getResultNumber(), shapeOf(result)));
  }
  int64_t round = llvm::bit_floor<uint64_t>(
      std::clamp<int64_t>(roundElements / elements, 1, roundSplits));

  Value zero = s.get(0);
  auto merging =
      scf::ForOp::create(builder, loc, zero, splits, s.get(round), starts);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(merging.getBody());
  // All of a round's loads come first, so that their latencies overlap.
  SmallVector<PartialResults::State> parts;
  parts.emplace_back(merging.getRegionIterArgs());
  for (int64_t offset : llvm::seq(round)) {
    Value split = s.add(merging.getInductionVar(), offset);
    PartialResults::State &part = parts.emplace_back();
    for (auto [index, array] : llvm::enumerate(partials))
      part.push_back(array.load(builder, identity(index, {}), item, split));
  }
  scf::YieldOp::create(builder, loc, results.merge(builder, parts, outer));
  return merging.getResults();
}

/// The item once more, with the merging in place of its loop.
void Splitter::buildMergingGrid(Value isSplit) {
  SmallVector<Value> gated(counts);
  gated.push_back(isSplit);
  builder.setInsertionPointAfter(grid);
  auto merging = GridOp::create(builder, loc, gated);
  builder.setInsertionPointToEnd(merging.getBody());
  IRMapping mapping;
  mapping.map(grid.getIndices(), merging.getIndices());
  for (Operation &op : *grid.getBody()) {
    if (&op == loop)
      mapping.map(
          loop.getResults(),
          buildMergingLoop(numberOfItem(merging.getIndices()), mapping));
    else
      builder.clone(op, mapping);
  }
}

void Splitter::restrictLoop(Value split) {
  builder.setInsertionPoint(loop);
  Value start = loop.getLowerBound(), stop = loop.getUpperBound();
  Value step = loop.getStep();
  Value steps = s.ceilDiv(s.sub(s.max(stop, start), start), step);
  Value share = s.ceilDiv(steps, splits);
  auto boundary = [&](Value part) {
    Value before = s.max(s.min(s.mul(part, share), steps), 0);
    return s.add(s.mul(before, step), start);
  };
  loop.setLowerBound(boundary(split));
  loop.setUpperBound(s.min(stop, boundary(s.add(split, 1))));

  // What a sum starts from must count once.
  Value isFirst = arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::eq,
                                        split, s.get(0));
  for (auto [index, init] : llvm::enumerate(loop.getInitArgsMutable()))
    if (results.combinerOf(index) == Combiner::Add &&
        constantOf(init.get()) != 0)
      init.set(arith::SelectOp::create(builder, loc, isFirst, init.get(),
                                       identity(index, shapeOf(init.get()))));
}

void Splitter::finishOrSave(Value split) {
  builder.setInsertionPointAfter(loop);
  Value isWhole = arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::eq,
                                        splits, s.get(1));
  auto branch =
      scf::IfOp::create(builder, loc, isWhole, /*withElseRegion=*/true);
  while (Operation *rest = branch->getNextNode())
    rest->moveBefore(branch.thenYield());

  builder.setInsertionPoint(branch.elseYield());
  Value item = numberOfItem(grid.getIndices());
  for (auto [array, result] : llvm::zip(partials, loop.getResults()))
    array.store(builder, result, item, split);
}

void Splitter::run() {
  counts = grid.getCounts();
  Value isSplit = s.min(s.sub(splits, 1), 1);
  Value items = isSplit;
  for (Value count : counts)
    items = s.mul(items, s.max(count, 0));
  for (Value result : loop.getResults())
    partials.emplace_back(builder, result, items, splits);
  buildMergingGrid(isSplit);

  grid.getCountsMutable().append(splits);
  Value split = grid.getBody()->addArgument(builder.getI64Type(), loc);
  restrictLoop(split);
  finishOrSave(split);
}

static bool isBoundByMemory(scf::ForOp loop, const PartialResults &results) {
  return results.hasRepairs() &&
         llvm::all_of(loop.getResults(), [&](OpResult result) {
           return results.combinerOf(result.getResultNumber()) ==
                      Combiner::Add ||
                  llvm::product_of(shapeOf(result)) <= mostRows;
         });
}

/// Splits the first loop that qualifies. Every split repeats what comes before
/// the loop, so that must not write.
static void splitFirstReduction(GridOp grid, int forced) {
  for (Operation &op : *grid.getBody()) {
    if (!onlyReads(&op))
      break;
    auto loop = dyn_cast<scf::ForOp>(op);
    if (!loop || loop.getUnsignedCmp() ||
        !loop.getInductionVar().getType().isInteger(64))
      continue;
    std::optional<PartialResults> results = PartialResults::analyze(loop);
    if (results && (forced || isBoundByMemory(loop, *results)))
      return Splitter(grid, loop, std::move(*results), forced).run();
  }
  if (forced)
    emitRemark(grid.getLoc())
        << "no loop was split: none is a plain reduction that comes before "
           "the item's first write";
}

namespace {
struct SplitReductionsPass
    : tile::impl::SplitReductionsBase<SplitReductionsPass> {
  using Base::Base;

  void runOnOperation() override {
    if (splits < 0 || splits == 1)
      return;
    SmallVector<GridOp> grids;
    getOperation()->walk([&](GridOp grid) { grids.push_back(grid); });
    for (GridOp grid : grids)
      splitFirstReduction(grid, splits);
  }
};
} // namespace
