#include "MatrixOperands.h"

#include "tile/Dialect/TileGPU/Transforms/Passes.h"

namespace tile::gpu {
#define GEN_PASS_DEF_LOWERAREFS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile::gpu

using namespace mlir;
using namespace tile;
using namespace tile::gpu;

namespace {

/// Use `n` of a ring takes slot `n % depth`, on a lap of parity `n / depth %
/// 2`. A get waits for that lap's "full" phase. A put waits for the "empty"
/// phase of the lap before, so that its first lap passes at once. A loan is its
/// slot.
class RingLowering {
public:
  explicit RingLowering(ArefCreateOp ring)
      : ring(ring), payload(ring.getType().getPayload()),
        builder(ring.getLoc(), ring) {}

  void run() {
    SmallVector<Operation *> users(ring->getUsers());
    initializeSignals(users);
    for (Operation *user : users) {
      builder.setInsertionPoint(user);
      builder.setLoc(user->getLoc());
      if (auto put = dyn_cast<ArefPutOp>(user))
        lowerPut(put);
      else if (auto get = dyn_cast<ArefGetOp>(user))
        lowerGet(get);
      else
        lowerRelease(cast<ArefConsumedOp>(user));
    }
    ring.erase();
  }

private:
  enum State : uint8_t { Full, Empty };

  static RoleOp roleOf(Operation *op) { return op->getParentOfType<RoleOp>(); }

  static int64_t arrivingWarps(RoleOp role) {
    return isSolo(role) ? 1 : warpsOf(role);
  }

  int64_t firstSignal(State state) {
    return offsetsOf(ring)[payload.size() + state];
  }

  void initializeSignals(ArrayRef<Operation *> users) {
    int64_t full = 1, empty = 0;
    DenseSet<Operation *> getters;
    for (Operation *user : users) {
      RoleOp role = roleOf(user);
      if (isa<ArefPutOp>(user) && !isSolo(role))
        full = 1 + arrivingWarps(role);
      auto get = dyn_cast<ArefGetOp>(user);
      if (!get)
        continue;
      if (getters.insert(role).second)
        empty += arrivingWarps(role);
      for (Value tile : llvm::make_filter_range(get.getValues(), isTile))
        for (const Reading &reading : readingsOf(tile))
          isReadByThreads |=
              isa<FromSharedOp, MatmulOp>(reading.use->getOwner());
    }
    InitSignalsOp::create(builder, ring.getDepth(), firstSignal(Full), full);
    InitSignalsOp::create(builder, ring.getDepth(), firstSignal(Empty),
                          std::max<int64_t>(empty, 1));
  }

  Value offsetOf(Value slot, int64_t first, int64_t stride) {
    auto constant = [&](int64_t value) {
      return arith::ConstantIntOp::create(builder, value, 32);
    };
    return arith::AddIOp::create(
        builder, arith::MulIOp::create(builder, slot, constant(stride)),
        constant(first));
  }

  Value signal(State state, Value slot) {
    return offsetOf(slot, firstSignal(state), signalBytes);
  }

  Value contents(size_t index, Value slot) {
    return offsetOf(slot, offsetsOf(ring)[index], slotBytes(payload[index]));
  }

  /// Waits for the role's next slot to be in that state, and returns it.
  Value acquire(RoleOp role, State state) {
    Value &cursor = cursors[{role, state}];
    if (!cursor) {
      OpBuilder::InsertionGuard guard(builder);
      builder.setInsertionPointToStart(role.getBody());
      cursor = CursorOp::create(
          builder, builder.getType<CursorType>(ring.getDepthAttr().getInt()),
          /*parity=*/state == Empty);
    }
    auto position = AdvanceOp::create(builder, cursor);
    AwaitOp::create(builder, signal(state, position.getSlot()),
                    position.getParity());
    return position.getSlot();
  }

  static SharedAttr encodingOf(Type type) {
    auto tile = dyn_cast<RankedTensorType>(type);
    return tile ? cast<SharedAttr>(tile.getEncoding()) : SharedAttr();
  }

  void copy(LoadOp load, Value offset, Value signal) {
    auto copy =
        CopyOp::create(builder, load.getLoc(), load.getArray(),
                       load.getOrigins(), load.getSizes(), load.getStops(),
                       offset, encodingOf(load.getType()), signal);
    if (!signal)
      copy->setAttr(TileGPUDialect::vectorAttr,
                    builder.getI64IntegerAttr(vectorOf(load)));
  }

  void lowerPut(ArefPutOp put) {
    RoleOp role = roleOf(put);
    Value slot = acquire(role, Empty), full = signal(Full, slot);
    SmallVector<Value> values(put.getValues());
    auto loads = llvm::map_to_vector(values, [](Value value) {
      return isTile(value) ? value.getDefiningOp<LoadOp>() : LoadOp();
    });
    auto isEngines = [](LoadOp load) { return load && isBulk(load); };

    int64_t bytes = 0;
    for (LoadOp load : llvm::make_filter_range(loads, isEngines))
      bytes +=
          sharedLayoutOf(load).elementCount() * elementBytes(load.getType());
    auto startEngine = [&] {
      ExpectOp::create(builder, full, bytes);
      for (auto [index, load] : llvm::enumerate(loads))
        if (isEngines(load))
          copy(load, contents(index, slot), full);
    };

    // A lone thread's one arrival must follow its writes. Otherwise the engine
    // starts first, and each warp arrives when it has done its share.
    if (!isSolo(role))
      startEngine();
    for (auto [index, value, load] : llvm::enumerate(values, loads)) {
      auto move = value.getDefiningOp<ToSharedOp>();
      if (!load)
        WriteOp::create(builder, move ? move.getSource() : value,
                        contents(index, slot), encodingOf(payload[index]));
      else if (!isBulk(load))
        copy(load, contents(index, slot), Value());
    }
    if (isSolo(role)) {
      startEngine();
    } else {
      AsyncFenceOp::create(builder);
      ArriveOp::create(builder, full);
    }

    put.erase();
    for (Value tile : llvm::make_filter_range(values, isTile))
      tile.getDefiningOp()->erase();
  }

  void lowerGet(ArefGetOp get) {
    SmallVector<Value> results = {acquire(roleOf(get), Full)};
    for (auto [index, type] : llvm::enumerate(payload))
      results.push_back(
          SlotOp::create(builder, type, contents(index, results.front())));
    get->replaceAllUsesWith(results);
    get.erase();
  }

  void lowerRelease(ArefConsumedOp release) {
    if (isReadByThreads)
      AsyncFenceOp::create(builder);
    ArriveOp::create(builder, signal(Empty, release->getOperand(1)));
    release.erase();
  }

  ArefCreateOp ring;
  ArrayRef<Type> payload;
  ImplicitLocOpBuilder builder;
  DenseMap<std::pair<Operation *, unsigned>, Value> cursors;
  /// The engine could overtake such reads when it refills the slot.
  bool isReadByThreads = false;
};

} // namespace

static void turnLoansIntoSlots(Operation *op) {
  auto retype = [&](ValueRange values) {
    for (Value value : values)
      if (isa<LoanType>(value.getType()))
        value.setType(IntegerType::get(op->getContext(), 32));
  };
  retype(op->getResults());
  for (Region &region : op->getRegions())
    retype(region.getArguments());
}

namespace {
struct LowerArefs : tile::gpu::impl::LowerArefsBase<LowerArefs> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(checkStage(getOperation(), Stage::Allocated)))
      return signalPassFailure();
    getOperation().walk(turnLoansIntoSlots);
    for (GridOp grid : getOperation().getOps<GridOp>())
      for (ArefCreateOp ring :
           llvm::make_early_inc_range(grid.getOps<ArefCreateOp>()))
        RingLowering(ring).run();
  }
};
} // namespace
