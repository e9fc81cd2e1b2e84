#include "ItemOrder.h"

#include "tile/Dialect/TileGPU/Transforms/Passes.h"

#include "mlir/Transforms/RegionUtils.h"

namespace tile::gpu {
#define GEN_PASS_DEF_SCHEDULEGRID
#include "tile/Dialect/TileGPU/Transforms/Passes.h.inc"
} // namespace tile::gpu

using namespace mlir;
using namespace tile;
using namespace tile::gpu;

/// Item numbers are 32 bits wide, with room for a last step past the end.
static constexpr int64_t mostItems = 2'000'000'000;

namespace {

class Scheduler {
public:
  Scheduler(GridOp grid, const ScheduleGridOptions &options,
            const Target &target)
      : grid(grid), roles(cast<RolesOp>(grid.getBody()->back())),
        options(options), target(target), builder(grid.getLoc(), grid),
        rank(itemAxesOf(grid)) {}

  void run() {
    if (clusterOf(grid) > 1)
      clusterSize = grid.getCounts().back();
    SmallVector<Value> counts;
    Value total = countItems(counts);
    items = narrow(total);
    ItemOrder order(counts);
    if (options.reorder)
      order.tune(grid, target);

    // Without a queue, the hardware's own scheduler evens out uneven items.
    bool uneven = hasUnevenItems(grid);
    bool persistent = options.persistent && isLockstep(roles) &&
                      (!uneven || options.workQueue);
    if (persistent)
      total = arith::MinSIOp::create(builder, total, countResident());
    blocks = narrow(total);
    if (persistent && uneven)
      createQueue();

    Value block =
        grid.getBody()->insertArgument(rank, total.getType(), grid.getLoc());
    for (RoleOp role : roles.getOps<RoleOp>()) {
      Block work;
      work.getOperations().splice(work.end(), role.getBody()->getOperations());
      builder.setInsertionPointToStart(role.getBody());
      Value item = narrow(block);
      if (persistent)
        item = queue ? loopOverQueue(item, !role->getPrevNode())
                     : loopInTurn(item);
      BeginItemOp::create(builder, numberAmongBlocks(item));
      auto indices = llvm::map_to_vector(
          order.indices(builder, grid.getLoc(), item, items), [&](Value index) {
            return arith::ExtSIOp::create(builder, block.getType(), index);
          });
      builder.getBlock()->getOperations().splice(builder.getInsertionPoint(),
                                                 work.getOperations());
      for (auto [old, index] : llvm::zip(grid.getIndices(), indices))
        replaceAllUsesInRegionWith(old, index, role.getRegion());
    }
    grid.getBody()->eraseArguments(0, rank);
    grid.getCountsMutable().slice(0, rank).assign(total);
  }

private:
  Value constant(int64_t value, unsigned bits = 64) {
    return arith::ConstantIntOp::create(builder, value, bits);
  }

  Value narrow(Value value) {
    return builder.createOrFold<arith::TruncIOp>(builder.getI32Type(), value);
  }

  /// How many blocks, or clusters, the device runs at once.
  Value countResident() {
    Value count = MultiprocessorsOp::create(builder);
    if (!clusterSize)
      return count;
    return arith::MaxSIOp::create(
        builder, FloorDivOp::create(builder, count, clusterSize), constant(1));
  }

  /// Each block of a cluster has an item of its own.
  Value numberAmongBlocks(Value item) {
    if (!clusterSize)
      return item;
    return arith::AddIOp::create(
        builder, arith::MulIOp::create(builder, item, narrow(clusterSize)),
        narrow(grid.getIndices().back()));
  }

  /// Clamps at each step, so that a product that is too large cannot wrap.
  Value countItems(SmallVectorImpl<Value> &counts) {
    auto clamp = [&](Value value) {
      value = builder.createOrFold<arith::MaxSIOp>(value, constant(0));
      return builder.createOrFold<arith::MinSIOp>(value,
                                                  constant(mostItems + 1));
    };
    Value total = constant(1);
    for (Value count : grid.getCounts().take_front(rank)) {
      count = clamp(count);
      counts.push_back(narrow(count));
      total = clamp(builder.createOrFold<arith::MulIOp>(total, count));
    }
    Value all = builder.createOrFold<arith::MulIOp>(
        total, clusterSize ? clusterSize : constant(1));
    Value fits = arith::CmpIOp::create(builder, arith::CmpIPredicate::sle, all,
                                       constant(mostItems));
    RequireOp::create(builder, fits,
                      "the grid has more than " + std::to_string(mostItems) +
                          " items; use larger tiles");
    return total;
  }

  void createQueue() {
    Type i32 = builder.getI32Type();
    auto type = builder.getType<ArrayType>(1, i32, 0, false, false);
    counter = ScratchOp::create(builder, type, constant(1), /*zeroed=*/true);
    builder.setInsertionPoint(roles);
    queue = ArefCreateOp::create(builder, builder.getType<ArefType>(i32),
                                 /*depth=*/2, IntegerAttr());
  }

  /// These two return the item, and leave the builder where its work goes.
  Value loopInTurn(Value first) {
    auto loop = scf::ForOp::create(builder, first, items, blocks);
    builder.setInsertionPointToStart(loop.getBody());
    return loop.getInductionVar();
  }

  /// One role draws each next item and passes it to the others. Every item
  /// draws once, so the counter is back at zero when the grid is done.
  Value loopOverQueue(Value first, bool draws) {
    Type i32 = first.getType();
    auto loop = scf::WhileOp::create(builder, i32, first);
    Value item = builder.createBlock(&loop.getBefore(), {}, i32, grid.getLoc())
                     ->getArgument(0);
    scf::ConditionOp::create(
        builder,
        arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, item, items),
        item);

    Block *body = builder.createBlock(&loop.getAfter(), {}, i32, grid.getLoc());
    Value next;
    if (draws) {
      Value last = arith::SubIOp::create(builder, items, constant(1, 32));
      next = arith::AddIOp::create(builder, blocks,
                                   TicketOp::create(builder, counter, last));
      ArefPutOp::create(builder, queue, next);
    } else {
      auto get = ArefGetOp::create(builder, queue);
      ArefConsumedOp::create(builder, queue, get.getLoan());
      next = get.getValues().front();
    }
    scf::YieldOp::create(builder, next);
    builder.setInsertionPointToStart(body);
    return body->getArgument(0);
  }

  GridOp grid;
  RolesOp roles;
  const ScheduleGridOptions &options;
  const Target &target;
  ImplicitLocOpBuilder builder;
  unsigned rank;
  Value items, blocks, counter, queue, clusterSize;
};

struct ScheduleGrid : tile::gpu::impl::ScheduleGridBase<ScheduleGrid> {
  using Base::Base;

  void runOnOperation() override {
    const Target *target = resolveTarget(getOperation(), targetName);
    if (!target || failed(checkStage(getOperation(), Stage::InRoles)))
      return signalPassFailure();
    ScheduleGridOptions options{targetName, persistent, reorder, workQueue};
    for (GridOp grid : getOperation().getOps<GridOp>())
      Scheduler(grid, options, *target).run();
  }
};

} // namespace
