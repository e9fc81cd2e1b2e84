#include "NVVMLowerings.h"

#include "tile/Conversion/TileGPUToThreads/SharedTile.h"
#include "tile/Layout/MatrixTiling.h"

#include <numeric>

using namespace mlir;
using namespace tile;
using namespace tile::gpu;
using namespace tile::threads;

static Value i32(ImplicitLocOpBuilder &builder, int64_t value) {
  return arith::ConstantIntOp::create(builder, value, 32);
}

static constexpr int64_t allLanes = -1, lastLane = 31;

void nvvm::syncWarp(ImplicitLocOpBuilder &builder) {
  NVVM::SyncWarpOp::create(builder, i32(builder, allLanes));
}

void nvvm::fenceAsyncProxy(ImplicitLocOpBuilder &builder) {
  NVVM::FenceProxyOp::create(
      builder, NVVM::ProxyKind::async_shared,
      builder.getAttr<NVVM::SharedSpaceAttr>(NVVM::SharedSpace::shared_cta));
}

static Value shuffle(ImplicitLocOpBuilder &builder, NVVM::ShflKind kind,
                     Value value, int64_t lane) {
  Value mask = i32(builder, allLanes), source = i32(builder, lane);
  return NVVM::ShflOp::create(builder, value.getType(), mask, value, source,
                              i32(builder, lastLane), kind, UnitAttr());
}

/// One stmatrix writes up to four 8x8 blocks. Lanes 8m to 8m + 7 each give the
/// address of one 16-byte row of block m.
static void storeBlocks(ThreadBuilder &builder, const Fragment &fragment,
                        ArrayRef<Coordinates> blocks, int columnAxis,
                        const SharedTile &destination) {
  int rowAxis = fragment.layout.getLanes().back().axis;
  bool transposes = destination.layout.contiguousAxis() == rowAxis;
  Position position = builder.advance(
      fragment.warp, {{transposes ? columnAxis : rowAxis, 8, 1}},
      builder.role.lane);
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

  auto pairs = llvm::map_to_vector(blocks, [&](Coordinates offset) -> Value {
    Value low = fragment.elements.at(offset);
    ++offset[columnAxis];
    return builder.make<LLVM::BitcastOp>(
        builder.getI32Type(),
        builder.gather({low, fragment.elements.at(offset)}));
  });
  builder.make<NVVM::StMatrixOp>(
      destination.address(position, corner), pairs,
      transposes ? NVVM::MMALayout::col : NVVM::MMALayout::row,
      builder.getAttr<NVVM::LdStMatrixShapeAttr>(8, 8),
      NVVM::LdStMatrixEltType::B16);
}

namespace {

class NVVMInstructions : public Instructions {
  Value threadIndex(Builder &builder) const override {
    return NVVM::ThreadIdXOp::create(builder, builder.getI32Type());
  }

  Value blockIndex(Builder &builder) const override {
    return NVVM::BlockIdXOp::create(builder, builder.getI32Type());
  }

  StringRef deviceScope() const override { return "device"; }

  Value electLane(Builder &builder) const override {
    return NVVM::ElectSyncOp::create(builder, builder.getI1Type(), Value());
  }

  Value uniform(Builder &builder, Value value) const override {
    return shuffle(builder, NVVM::ShflKind::idx, value, 0);
  }

  Value exchange(Builder &builder, Value value, int64_t mask) const override {
    return shuffle(builder, NVVM::ShflKind::bfly, value, mask);
  }

  void beginRole(Builder &builder, RoleOp role,
                 const Target &target) const override {
    int64_t own = registersOf(role, target);
    int64_t launch = launchRegistersOf(role.getParentOp(), target);
    if (own != launch)
      NVVM::SetMaxRegisterOp::create(
          builder, own,
          own > launch ? NVVM::SetMaxRegisterAction::increase
                       : NVVM::SetMaxRegisterAction::decrease);
  }

  /// Barrier 0 is the whole block's.
  void barrier(Builder &builder, const RoleThreads &role) const override {
    Value number = i32(builder, role.index + 1),
          count = i32(builder, role.count);
    NVVM::BarrierOp::create(builder, Type(), number, count, nullptr, Value());
  }

  Value approximate(Builder &builder, Approximation function,
                    Value value) const override {
    static constexpr std::array names = {"ex2", "lg2", "rcp", "rsqrt", "tanh"};
    return ptx::ApproxOp::create(builder, value.getType(),
                                 names[static_cast<size_t>(function)], value);
  }

  bool storeMatrices(ThreadBuilder &builder, const Fragment &fragment,
                     const SharedTile &destination) const override {
    std::optional<int> columnAxis = matrixColumnAxis(fragment.layout);
    int contiguous = destination.layout.contiguousAxis();
    if (!columnAxis || fragment.padded ||
        elementBytes(destination.element) != 2 ||
        destination.layout.panel % 8 != 0 ||
        llvm::none_of(fragment.layout.getLanes(), [&](const Digit &lane) {
          return lane.axis == contiguous;
        }))
      return false;

    // Those that differ in their row come together, so that few patterns of
    // addresses recur.
    SmallVector<Coordinates> blocks;
    for (const Coordinates &offset : llvm::make_first_range(fragment.elements))
      if (offset[*columnAxis] % 2 == 0)
        blocks.push_back(offset);
    llvm::sort(blocks, [&](const Coordinates &a, const Coordinates &b) {
      return std::tie(a[contiguous], a) < std::tie(b[contiguous], b);
    });
    size_t count = std::gcd(blocks.size(), 4);
    for (ArrayRef rest = blocks; !rest.empty(); rest = rest.drop_front(count))
      storeBlocks(builder, fragment, rest.take_front(count), *columnAxis,
                  destination);
    return true;
  }
};

} // namespace

const Instructions &nvvm::instructions() {
  static const NVVMInstructions instance;
  return instance;
}
