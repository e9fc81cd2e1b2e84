#include "ArrayUse.h"
#include "MatrixOperands.h"

#include "tile/Dialect/TileGPU/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"

namespace tile::gpu {
#define GEN_PASS_DEF_SPECIALIZEWARPS
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile::gpu

using namespace mlir;
using namespace tile;
using namespace tile::gpu;

namespace {

/// The operations that the producer runs: its loads, the scalar work behind
/// their addresses, and the control flow around them.
class ProducerSlice {
public:
  explicit ProducerSlice(RoleOp role) : role(role) {}

  /// Adds the load and all that it needs, unless that is more than scalar work.
  bool tryAdd(LoadOp load) {
    ProducerSlice extended = *this;
    if (!extended.need(load.getOperation()))
      return false;
    *this = std::move(extended);
    return true;
  }

  bool contains(Operation *op) const { return ops.contains(op); }

private:
  bool need(ValueRange needed) {
    return llvm::all_of(needed, [&](Value value) { return need(value); });
  }

  bool need(Value value) {
    if (!role.getRegion().isAncestor(value.getParentRegion()) ||
        !values.insert(value).second)
      return true;
    Operation *owner = isa<OpResult>(value)
                           ? value.getDefiningOp()
                           : value.getParentBlock()->getParentOp();
    if (isTile(value) || !need(owner))
      return false;
    RegionBranchInverseSuccessorMapping sources;
    if (auto branch = dyn_cast<RegionBranchOpInterface>(owner))
      branch.getSuccessorInputOperandMapping(sources);
    return llvm::all_of(sources.lookup(value),
                        [&](OpOperand *source) { return need(source->get()); });
  }

  bool need(Operation *op) {
    if (op == role || !ops.insert(op).second)
      return true;
    if (!need(op->getParentOp()))
      return false;
    if (auto loop = dyn_cast<scf::ForOp>(op))
      return need({loop.getLowerBound(), loop.getUpperBound(), loop.getStep()});
    if (auto loop = dyn_cast<scf::WhileOp>(op))
      return need(loop.getConditionOp().getCondition());
    if (auto branch = dyn_cast<scf::IfOp>(op))
      return need(branch.getCondition());
    auto load = dyn_cast<LoadOp>(op);
    bool mayRunAhead = load ? readsConstantMemory(load)
                            : isPure(op) && op->getNumRegions() == 0;
    return mayRunAhead && need(op->getOperands());
  }

  RoleOp role;
  DenseSet<Operation *> ops;
  DenseSet<Value> values;
};

/// Loads that travel together, and the consumer's operations that need them.
struct Ring {
  Operation *firstReader, *lastReader;
  SmallVector<LoadOp> loads;
  Value aref;
};

} // namespace

static bool leavesItsBlock(LoadOp load) {
  return llvm::any_of(readingsOf(load), [](const Reading &reading) {
    return reading.use->getOwner()->hasTrait<OpTrait::IsTerminator>();
  });
}

static SmallVector<LoadOp> chooseLoads(RoleOp role, ProducerSlice &slice) {
  SmallVector<LoadOp> loads;
  role.walk([&](LoadOp load) {
    if (!feedsTensorCores(load))
      return;
    const char *obstacle = nullptr;
    if (!readsConstantMemory(load))
      obstacle = "the kernel may write what it reads";
    else if (leavesItsBlock(load))
      obstacle = "a loop or an `if` carries the tile on";
    else if (!slice.tryAdd(load))
      obstacle = "tiles or written memory decide where or whether it reads";
    if (obstacle)
      emitRemark(load.getLoc(), "this operand is not prefetched, because ")
          << obstacle;
    else
      loads.push_back(load);
  });
  return loads;
}

/// Moves a tile's definition, and the transposes of it that were ahead of
/// `reader`, to just before it.
static void sinkTo(Operation *definition, Operation *reader) {
  definition->moveBefore(reader);
  for (Operation *user : definition->getUsers())
    if (isa<TransposeOp>(user) && user->getBlock() == reader->getBlock() &&
        user->isBeforeInBlock(reader))
      sinkTo(user, reader);
}

/// Also sinks the loads, so that the producer issues them in order of need.
static SmallVector<Ring> formRings(ArrayRef<LoadOp> loads) {
  SmallVector<Ring> rings;
  for (LoadOp load : loads) {
    SmallVector<Operation *> readers;
    for (const Reading &reading : readingsOf(load))
      readers.push_back(
          load->getBlock()->findAncestorOpInBlock(*reading.use->getOwner()));
    llvm::sort(readers, std::mem_fn(&Operation::isBeforeInBlock));
    auto *ring = llvm::find_if(rings, [&](const Ring &ring) {
      return ring.firstReader == readers.front() &&
             ring.lastReader == readers.back();
    });
    if (ring == rings.end())
      ring = &rings.emplace_back(Ring{readers.front(), readers.back()});
    ring->loads.push_back(load);
  }
  for (const Ring &ring : rings)
    for (LoadOp load : ring.loads)
      sinkTo(load, ring.firstReader);
  return rings;
}

/// The allocator lowers the depth to what fits. Outside loops, a second slot
/// already holds the next item's tile.
static Value createAref(const Ring &ring, RolesOp roles, int64_t stages) {
  constexpr int64_t depthInLoops = 8, depthPerItem = 2;
  LoadOp first = ring.loads.front();
  int64_t depth = stages > 0 ? stages : depthInLoops;
  if (!first->getParentOfType<LoopLikeOpInterface>())
    depth = std::min(depth, depthPerItem);
  auto payload = llvm::map_to_vector(
      ring.loads, [](LoadOp load) -> Type { return load.getType(); });
  OpBuilder builder(roles);
  return ArefCreateOp::create(builder, first.getLoc(),
                              builder.getType<ArefType>(payload), depth,
                              builder.getI64IntegerAttr(1));
}

/// Copies the consumer, and cuts from the copy all that is not in the slice.
static void buildProducer(RoleOp consumer, const ProducerSlice &slice,
                          ArrayRef<Ring> rings, const Target &target) {
  OpBuilder builder(consumer);
  IRMapping copies;
  auto producer = cast<RoleOp>(builder.clone(*consumer, copies));
  producer.setName("producer");
  producer.setWarps(target.warpsPerGroup);

  for (const Ring &ring : rings) {
    auto tiles = llvm::map_to_vector(ring.loads, [&](LoadOp load) {
      return copies.lookup(load.getResult());
    });
    builder.setInsertionPointAfterValue(tiles.back());
    ArefPutOp::create(builder, tiles.front().getLoc(), ring.aref, tiles);
  }

  consumer.getRegion().walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op->hasTrait<OpTrait::IsTerminator>())
      return WalkResult::advance();
    // What loops and branches still pass on is unused, and folds away. Those
    // that stay lose their tiles, or nested loops would keep each other's.
    Operation *copy = copies.lookup(op);
    bool stays = slice.contains(op);
    builder.setInsertionPoint(copy);
    for (Value result : copy->getResults())
      if (!stays || (isTile(result) && copy->getNumRegions() != 0))
        result.replaceAllUsesWith(
            ub::PoisonOp::create(builder, op->getLoc(), result.getType()));
    if (stays)
      return WalkResult::advance();
    copy->erase();
    return WalkResult::skip();
  });
}

static void borrowFromRing(const Ring &ring) {
  OpBuilder builder(ring.loads.front());
  auto get = ArefGetOp::create(builder, ring.aref.getLoc(), ring.aref);
  for (auto [load, tile] : llvm::zip_equal(ring.loads, get.getValues())) {
    load->replaceAllUsesWith(ValueRange(tile));
    load->erase();
  }
  builder.setInsertionPointAfter(ring.lastReader);
  ArefConsumedOp::create(builder, ring.lastReader->getLoc(), ring.aref,
                         get.getLoan());
}

static void specialize(RolesOp roles, int64_t stages, const Target &target) {
  if (!llvm::hasSingleElement(*roles.getBody()) || roles->getPrevNode())
    return;
  auto role = cast<RoleOp>(roles.getBody()->front());
  if (role.getWarps() % target.warpsPerGroup != 0 ||
      warpsOf(role) + target.warpsPerGroup > target.maxWarpsPerBlock)
    return;
  ProducerSlice slice(role);
  SmallVector<Ring> rings = formRings(chooseLoads(role, slice));
  if (rings.empty())
    return;

  for (Ring &ring : rings)
    ring.aref = createAref(ring, roles, stages);
  buildProducer(role, slice, rings, target);
  role.setName("consumer");
  for (const Ring &ring : rings)
    borrowFromRing(ring);
  roles->setAttr(TileGPUDialect::lockstepAttr,
                 UnitAttr::get(roles.getContext()));
}

namespace {
struct SpecializeWarps : tile::gpu::impl::SpecializeWarpsBase<SpecializeWarps> {
  using Base::Base;

  void runOnOperation() override {
    const Target *target = resolveTarget(getOperation(), targetName);
    if (!target || failed(checkStage(getOperation(), Stage::InRoles)))
      return signalPassFailure();
    getOperation().walk(
        [&](RolesOp roles) { specialize(roles, stages, *target); });
  }
};
} // namespace
