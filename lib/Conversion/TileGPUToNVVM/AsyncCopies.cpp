// The copies of threads are cp.async. These are the ways to wait for them.

#include "NVVMLowerings.h"

using namespace mlir;
using namespace tile;
using namespace tile::gpu;
using namespace tile::threads;

static void lowerCommit(ThreadBuilder &builder, CommitCopiesOp) {
  builder.make<NVVM::CpAsyncCommitGroupOp>();
}

static void lowerAwait(ThreadBuilder &builder, AwaitCopiesOp op) {
  builder.make<NVVM::CpAsyncWaitGroupOp>(op.getPending());
}

/// The instruction adds one pending arrival now, and makes it when the copies
/// have landed.
static void lowerTrack(ThreadBuilder &builder, TrackCopiesOp op) {
  builder.make<NVVM::CpAsyncMBarrierArriveOp>(
      builder.sharedAddress(op.getSignal()), /*noinc=*/false);
}

void nvvm::addAsyncCopyLowerings(Lowerings &lowerings) {
  lowerings.add(lowerCommit);
  lowerings.add(lowerAwait);
  lowerings.add(lowerTrack);
}
