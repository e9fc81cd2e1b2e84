// Matmuls on Hopper's tensor cores.

#include "NVVMLowerings.h"

#include "tile/Layout/MatrixTiling.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace tile;
using namespace tile::gpu;
using namespace tile::threads;

namespace {

/// Describes a factor in shared memory to the tensor cores, in units of 16
/// bytes. Bits 0 to 13 hold its start, 16 to 29 the distance between panels
/// (read only if the depth is not contiguous), 32 to 45 that between groups of
/// eight rows, and 62 and 63 the swizzle.
class Descriptor {
public:
  /// Each group starts `groupStride` further along the outer axis.
  Descriptor(ThreadBuilder &builder, Value factor, int depthAxis, Value group,
             int64_t groupStride)
      : builder(builder), layout(sharedLayoutOf(factor)), depthAxis(depthAxis),
        bytes(elementBytes(factor.getType())) {
    constexpr int64_t addressMask = 0x3FFF;
    Value address = builder.make<LLVM::PtrToIntOp>(builder.getI32Type(),
                                                   builder.lowered(factor));
    start = builder.make<arith::AndIOp>(builder.divide(address, unit),
                                        builder.i32(addressMask));
    start =
        builder.add(start, builder.multiply(group, distance(groupStride, 0)));
    int64_t panels = isTransposed() ? layout.panelStride() * bytes / unit : 1;
    // Unpinned, every instruction's descriptor of a factor that stays put would
    // be computed ahead of the loop, and keep two registers.
    start = builder.add(start, panels << 16);
    start = builder.make<ptx::PinOp>(start.getType(), start).getResult(0);
  }

  bool isTransposed() const { return layout.contiguousAxis() != depthAxis; }

  Value at(int64_t outer, int64_t depth) const {
    int64_t swizzle = layout.swizzleBytes == 128  ? 1
                      : layout.swizzleBytes == 64 ? 2
                                                  : 3;
    Value high = builder.i32(
        static_cast<int32_t>(swizzle << 30 | layout.alignment() / unit));
    Value low = builder.add(start, distance(outer, depth));
    return builder.make<LLVM::BitcastOp>(builder.getI64Type(),
                                         builder.gather({low, high}));
  }

private:
  static constexpr int64_t unit = 16;

  int64_t distance(int64_t outer, int64_t depth) const {
    Coordinates position(2, outer);
    position[depthAxis] = depth;
    return layout.offsetOf(position) * bytes / unit;
  }

  ThreadBuilder &builder;
  const SharedLayout &layout;
  int depthAxis;
  int64_t bytes;
  Value start;
};

} // namespace

/// The lowered counterpart of `isInFlight`.
static bool comesFromWgmma(Value accumulator) {
  if (auto argument = dyn_cast<BlockArgument>(accumulator)) {
    auto loop = dyn_cast<scf::ForOp>(argument.getOwner()->getParentOp());
    return loop && comesFromWgmma(loop.getTiedLoopInit(argument)->get());
  }
  return accumulator.getDefiningOp<ptx::WgmmaOp>() != nullptr;
}

static Values pin(ThreadBuilder &builder, ValueRange registers) {
  return builder.make<ptx::PinOp>(registers.getTypes(), registers).getResults();
}

/// The left factor's 32-bit registers, by the number of their first element
/// over two.
static Values pairsOf(ThreadBuilder &builder, Value tile) {
  Values elements = builder.elementsOf(tile), pairs;
  for (ValueRange rest = elements; !rest.empty(); rest = rest.drop_front(2))
    pairs.push_back(builder.make<LLVM::BitcastOp>(
        builder.getI32Type(), builder.gather(rest.take_front(2))));
  return pairs;
}

/// Instructions list the 8x8 blocks of a warp's 16 rows down, then across. This
/// gives the first of each lane's two elements in every block.
static SmallVector<int64_t> blockRegisters(const Layout &layout, int64_t row,
                                           int64_t column, int64_t columns) {
  SmallVector<int64_t> registers;
  for (int64_t across = 0; across < columns; across += 8)
    for (int64_t down : {0, 8})
      registers.push_back(layout.registerAt({{row + down, column + across}}));
  return registers;
}

static void lowerMma(ThreadBuilder &builder, MmaOp op) {
  const Target &target = builder.kernel.target;
  ArrayRef<int64_t> shape = op.getType().getShape();
  MatrixTiling tiling = MatrixTiling::choose(
      shape[0], shape[1], builder.role.count / target.lanesPerWarp, target);
  Type element = op.getRhs().getType().getElementType();
  int64_t depthStep = target.matrix.depthBytes / elementBytes(element);

  Value group = builder.divide(builder.role.warp, target.warpsPerGroup);
  Descriptor right(builder, op.getRhs(), 0,
                   tiling.columnGroups > 1
                       ? builder.divide(group, tiling.rowGroups)
                       : builder.i32(0),
                   tiling.bandColumns());
  std::optional<Descriptor> left;
  Values pairs;
  if (isShared(op.getLhs().getType()))
    left.emplace(builder, op.getLhs(), 1,
                 builder.remainder(group, tiling.rowGroups), tiling.rows);
  else
    pairs = pin(builder, pairsOf(builder, op.getLhs()));
  auto leftAt = [&](int64_t row, int64_t depth) -> Values {
    if (left)
      return {left->at(row, depth)};
    return llvm::map_to_vector(
        blockRegisters(layoutOf(op.getLhs()), row, depth, depthStep),
        [&](int64_t first) { return pairs[first / 2]; });
  };

  Values sums = builder.elementsOf(op.getAccumulator());
  bool startsAtZero = llvm::all_of(
      sums, [](Value sum) { return matchPattern(sum, m_AnyZeroFloat()); });
  if (!startsAtZero && !comesFromWgmma(sums.front()))
    sums = pin(builder, sums);

  auto issue = [&](int64_t row, int64_t column, int64_t depth) {
    SmallVector<Value *> own;
    for (int64_t first :
         blockRegisters(layoutOf(op), row, column, tiling.columns))
      own.append({&sums[first], &sums[first + 1]});
    Values before(llvm::make_pointee_range(own)), a = leftAt(row, depth);
    Value b = right.at(column, depth);
    Value adds = builder.make<arith::ConstantOp>(
        builder.getBoolAttr(depth > 0 || !startsAtZero));
    auto wgmma = builder.make<ptx::WgmmaOp>(
        ValueRange(before).getTypes(), before, a, b, adds, element, TypeAttr(),
        left && left->isTransposed(), right.isTransposed());
    for (auto [sum, after] : llvm::zip_equal(own, wgmma.getResults()))
      *sum = after;
  };

  builder.make<NVVM::WgmmaFenceAlignedOp>();
  for (int64_t depth = 0; depth < op.getRhs().getType().getDimSize(0);
       depth += depthStep)
    for (int64_t down : llvm::seq(tiling.rowRepeats))
      for (int64_t across : llvm::seq(tiling.columnRepeats))
        issue(down * tiling.rowGroups * tiling.rows, across * tiling.columns,
              depth);
  builder.make<NVVM::WgmmaGroupSyncAlignedOp>();
  builder.define(sums);
}

static void lowerWait(ThreadBuilder &builder, WaitOp op) {
  builder.make<NVVM::WgmmaWaitGroupSyncOp>(op.getPending());
  for (Value accumulator : op.getAccumulators())
    builder.define(pin(builder, builder.elementsOf(accumulator)));
}

static void lowerKeepOrder(ThreadBuilder &builder, KeepOrderOp) {
  builder.make<ptx::BlockBoundaryOp>();
}

// Each group has a named barrier, counted down from the last, at which it meets
// the group before it.

static Value turnBarrier(ThreadBuilder &builder, int64_t ahead) {
  const Target &target = builder.kernel.target;
  int64_t groups =
      builder.role.count / target.lanesPerWarp / target.warpsPerGroup;
  Value group = builder.divide(builder.role.warp, target.warpsPerGroup);
  return builder.add(builder.remainder(builder.add(group, ahead), groups),
                     target.namedBarriers - groups);
}

static Value twoGroups(ThreadBuilder &builder) {
  const Target &target = builder.kernel.target;
  return builder.i32(int64_t{2} * target.warpsPerGroup * target.lanesPerWarp);
}

static void lowerTakeTurn(ThreadBuilder &builder, TakeTurnOp) {
  Value barrier = turnBarrier(builder, 0);
  builder.make<NVVM::BarrierOp>(Type(), barrier, twoGroups(builder), nullptr,
                                Value());
}

static void lowerPassTurn(ThreadBuilder &builder, PassTurnOp op) {
  Value isLast = builder.equals(turnBarrier(builder, 0),
                                builder.kernel.target.namedBarriers - 1);
  builder.when(op.getOpening() ? isLast : Value(), [&] {
    Value barrier = turnBarrier(builder, 1);
    builder.make<NVVM::BarrierArriveOp>(barrier, twoGroups(builder));
  });
}

void nvvm::addWgmmaLowerings(Lowerings &lowerings) {
  lowerings.add(lowerMma);
  lowerings.add(lowerWait);
  lowerings.add(lowerKeepOrder);
  lowerings.add(lowerTakeTurn);
  lowerings.add(lowerPassTurn);
}
