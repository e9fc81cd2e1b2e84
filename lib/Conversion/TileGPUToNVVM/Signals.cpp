// Signals are mbarriers.

#include "NVVMLowerings.h"

using namespace mlir;
using namespace tile;
using namespace tile::gpu;
using namespace tile::threads;

static void lowerInit(ThreadBuilder &builder, InitSignalsOp op) {
  Value blocks = op.getPerBlock() ? builder.kernel.clusterSize : builder.i32(1);
  forEachSignal(builder, op, [&](Value signal) {
    builder.make<NVVM::MBarrierInitOp>(
        signal, builder.multiply(blocks, op.getArrivalsAttr().getInt()),
        Value());
  });
}

void nvvm::publishSignals(KernelFunction &kernel) {
  if (kernel.function.getOps<InitSignalsOp>().empty())
    return;
  ImplicitLocOpBuilder builder(kernel.roles.getLoc(), kernel.roles);
  if (isHopper(kernel.target))
    NVVM::FenceMbarrierInitOp::create(builder);
  NVVM::BarrierOp::create(builder);
  if (!kernel.clusterSize)
    return;
  builder.setInsertionPointToStart(
      scf::IfOp::create(builder, isClustered(builder, kernel)).thenBlock());
  NVVM::ClusterArriveRelaxedOp::create(builder, /*aligned=*/UnitAttr());
  NVVM::ClusterWaitOp::create(builder, /*aligned=*/UnitAttr());
}

static void lowerAwait(ThreadBuilder &builder, AwaitOp op) {
  builder.make<ptx::MBarrierWaitOp>(
      builder.sharedAddress(op.getSignal()), op.getParity(),
      /*polls=*/!nvvm::isHopper(builder.kernel.target));
}

static void lowerArrive(ThreadBuilder &builder, ArriveOp op) {
  if (!builder.role.solo)
    nvvm::syncWarp(builder);
  builder.when(builder.leadsWarp(), [&] {
    builder.make<NVVM::MBarrierArriveOp>(
        Type(), builder.sharedAddress(op.getSignal()), Value());
  });
}

static void lowerExpect(ThreadBuilder &builder, ExpectOp op) {
  builder.when(builder.leadsRole(), [&] {
    Value signal = builder.sharedAddress(op.getSignal());
    if (op.getBytes() == 0)
      builder.make<NVVM::MBarrierArriveOp>(Type(), signal, Value());
    else
      builder.make<NVVM::MBarrierArriveExpectTxOp>(
          Type(), signal, builder.i32(op.getBytesAttr().getInt()),
          NVVM::MemScopeKind::CTA, /*relaxed=*/false, Value());
  });
}

static void lowerFence(ThreadBuilder &builder, AsyncFenceOp) {
  if (builder.kernel.target.hasBulkCopy())
    nvvm::fenceAsyncProxy(builder);
}

void nvvm::addSignalLowerings(Lowerings &lowerings) {
  lowerings.add(lowerInit);
  lowerings.add(lowerAwait);
  lowerings.add(lowerArrive);
  lowerings.add(lowerExpect);
  lowerings.add(lowerFence);
}
