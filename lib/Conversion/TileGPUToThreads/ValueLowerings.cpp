// The operations that each thread does on its own registers.

#include "tile/Conversion/TileGPUToThreads/Lowerings.h"

#include "tile/Dialect/Tile/IR/Marks.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace tile;
using namespace tile::gpu;
using namespace tile::threads;

static void defineSplat(ThreadBuilder &builder, Value tile, Value element) {
  builder.define(Values(countOf(layoutOf(tile).getRegisters()), element));
}

static void lowerSplat(ThreadBuilder &builder, SplatOp op) {
  defineSplat(builder, op, op.getSource());
}

static bool isSplat(arith::ConstantOp op) {
  return isa<SplatElementsAttr>(op.getValue());
}

static void lowerConstant(ThreadBuilder &builder, arith::ConstantOp op) {
  auto element =
      cast<SplatElementsAttr>(op.getValue()).getSplatValue<TypedAttr>();
  defineSplat(builder, op, builder.make<arith::ConstantOp>(element));
}

static void lowerPoison(ThreadBuilder &builder, ub::PoisonOp op) {
  if (isShared(op.getType()))
    return builder.define(builder.sharedAddress(builder.i32(0)));
  defineSplat(builder, op,
              builder.make<ub::PoisonOp>(getElementTypeOrSelf(op.getType())));
}

static void lowerIota(ThreadBuilder &builder, IotaOp op) {
  const Layout &layout = layoutOf(op);
  size_t axis = op.getAxis();
  int64_t size = op.getType().getDimSize(axis);
  Value start = builder.threadPosition(layout)[axis];
  builder.define(llvm::map_to_vector(
      layout.registerOffsets(), [&](const Coordinates &offset) {
        Value index = builder.add(start, offset[axis]);
        // Earlier passes relied on the range, so padding must stay within it.
        if (layout.getExtents()[axis] > size)
          index = builder.make<arith::MinSIOp>(index, builder.i32(size - 1));
        return builder.resize(index, op.getType().getElementType());
      }));
}

static void lowerItem(ThreadBuilder &builder, ItemOp op) {
  builder.define(builder.elementsOf(op.getSource()).front());
}

static void lowerElementwise(ThreadBuilder &builder, Operation *op) {
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return builder.elementsOf(operand);
  });
  SmallVector<Values> results(op->getNumResults());
  for (int64_t i :
       llvm::seq(countOf(layoutOf(op->getResult(0)).getRegisters()))) {
    Operation *scalar = op->clone();
    for (auto [operand, elements] :
         llvm::zip(scalar->getOpOperands(), operands))
      operand.set(elements[isTile(operand.get()) ? i : 0]);
    for (auto [result, elements] : llvm::zip(scalar->getResults(), results)) {
      result.setType(getElementTypeOrSelf(result));
      elements.push_back(result);
    }
    builder.insert(scalar);
  }
  for (const Values &elements : results)
    builder.define(elements);
}

static bool isUnlikely(arith::SelectOp op) {
  return op->hasAttr(unlikelyAttr) && isTile(op.getCondition());
}

/// LLVM sinks into the branch what only the first choice needs.
static void lowerUnlikelySelect(ThreadBuilder &builder, arith::SelectOp op) {
  Values mask = builder.elementsOf(op.getCondition());
  Values rare = builder.elementsOf(op.getTrueValue());
  Values usual = builder.elementsOf(op.getFalseValue());
  Value never = builder.constant(0, builder.getI1Type()), any = never;
  for (Value element : SetVector<Value>(mask.begin(), mask.end()))
    any = builder.createOrFold<arith::OrIOp>(element, any);
  auto branch = builder.make<scf::IfOp>(
      builder.make<LLVM::ExpectOp>(any, never),
      [&](OpBuilder &inner, Location loc) {
        Values chosen;
        for (auto [isRare, yes, no] : llvm::zip_equal(mask, rare, usual))
          chosen.push_back(
              arith::SelectOp::create(inner, loc, isRare, yes, no));
        scf::YieldOp::create(inner, loc, chosen);
      },
      [&](OpBuilder &inner, Location loc) {
        scf::YieldOp::create(inner, loc, usual);
      });
  branch->setAttr(unlikelyAttr, builder.getUnitAttr());
  builder.define(branch.getResults());
}

static bool widensBFloatPairs(arith::ExtFOp op) {
  auto source = dyn_cast<RankedTensorType>(op.getIn().getType());
  return source && getElementTypeOrSelf(op.getType()).isF32() &&
         loweredTypes(source).front() ==
             VectorType::get(2, BFloat16Type::get(op.getContext()));
}

/// A bfloat16 is the upper half of a float32, so each of a pair takes one
/// instruction. Left to LLVM, the second takes two.
static void lowerWidening(ThreadBuilder &builder, arith::ExtFOp op) {
  Values elements = builder.elementsOf(op.getIn()), results;
  for (size_t index = 0; index < elements.size(); index += 2) {
    Value pair = builder.make<LLVM::BitcastOp>(
        builder.getI32Type(),
        builder.gather({elements[index], elements[index + 1]}));
    Value first = builder.make<arith::ShLIOp>(pair, builder.i32(16));
    Value second = builder.make<arith::AndIOp>(pair, builder.i32(~0xffff));
    for (Value bits : {first, second})
      results.push_back(
          builder.make<arith::BitcastOp>(builder.getF32Type(), bits));
  }
  builder.define(results);
}

static void lowerApproximation(ThreadBuilder &builder, ApproxOp op) {
  builder.define(
      llvm::map_to_vector(builder.elementsOf(op.getSource()), [&](Value x) {
        return builder.instructions.approximate(builder, op.getFunction(), x);
      }));
}

/// Layouts were chosen so that these only rename registers, or view the same
/// memory. `toSource` takes an offset in the result to one in the source.
static void rearrange(ThreadBuilder &builder, Operation *op,
                      function_ref<Coordinates(Coordinates)> toSource) {
  Value source = op->getOperand(0);
  if (isShared(source.getType()))
    return builder.define(builder.lowered(source));
  Values elements = builder.elementsOf(source);
  builder.define(llvm::map_to_vector(
      layoutOf(op->getResult(0)).registerOffsets(),
      [&](const Coordinates &offset) {
        return elements[layoutOf(source).registerAt(toSource(offset))];
      }));
}

static void lowerBroadcast(ThreadBuilder &builder, BroadcastOp op) {
  // The source has no digits on the broadcast axes, so they are ignored.
  rearrange(builder, op, [](Coordinates offset) { return offset; });
}

static void lowerTranspose(ThreadBuilder &builder, TransposeOp op) {
  rearrange(builder, op, [&](const Coordinates &offset) {
    Coordinates source(offset.size());
    for (auto [axis, index] : llvm::zip_equal(op.getPermutation(), offset))
      source[axis] = index;
    return source;
  });
}

static void lowerReshape(ThreadBuilder &builder, ReshapeOp op) {
  rearrange(builder, op, [&](const Coordinates &offset) {
    int64_t flat = 0;
    for (auto [size, extent, index] : llvm::zip_equal(
             op.getType().getShape(), layoutOf(op).getExtents(), offset))
      flat = size == 1 ? flat : flat * extent + index;
    SmallVector<int64_t> source = delinearize(
        flat, computeStrides(layoutOf(op.getSource()).getExtents()));
    return Coordinates(source.begin(), source.end());
  });
}

void threads::addValueLowerings(Lowerings &lowerings) {
  lowerings.add("", lowerElementwise, [](Operation *op) {
    return op->hasTrait<OpTrait::Elementwise>() &&
           isInRegisters(op->getResult(0).getType());
  });
  lowerings.add(lowerUnlikelySelect, isUnlikely);
  lowerings.add(lowerWidening, widensBFloatPairs);
  lowerings.add(lowerApproximation);
  lowerings.add(lowerSplat);
  lowerings.add(lowerConstant, isSplat);
  lowerings.add(lowerPoison);
  lowerings.add(lowerIota);
  lowerings.add(lowerItem);
  lowerings.add(lowerBroadcast);
  lowerings.add(lowerTranspose);
  lowerings.add(lowerReshape);
}
