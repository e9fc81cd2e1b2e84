// Assertions and printing, both of which the driver reports.

#include "NVVMLowerings.h"

using namespace mlir;
using namespace tile;
using namespace tile::gpu;
using namespace tile::threads;

/// One lane of each warp reports, and the others wait for the end.
static void lowerAssert(ThreadBuilder &builder, AssertOp op, bool silent) {
  builder.when(builder.equals(op.getCondition(), 0), [&] {
    builder.when(builder.leadsWarp(),
                 [&] { builder.make<ptx::FailOp>(op.getMessage(), silent); });
    if (!builder.role.solo)
      nvvm::syncWarp(builder);
  });
}

static void lowerReportedAssert(ThreadBuilder &builder, AssertOp op) {
  lowerAssert(builder, op, /*silent=*/false);
}

static void lowerSilentAssert(ThreadBuilder &builder, AssertOp op) {
  emitRemark(op.getLoc(), "if this assertion fails the GPU traps without a "
                          "message, since a call would slow every matmul");
  lowerAssert(builder, op, /*silent=*/true);
}

static void lowerPrint(ThreadBuilder &builder, PrintOp op) {
  builder.when(builder.leadsRole(), [&] {
    builder.make<ptx::PrintOp>(op.getText(), op.getValues());
  });
}

void nvvm::addMessageLowerings(Lowerings &lowerings, KernelFunction &kernel) {
  // ptxas serializes the wgmmas of a function that calls another.
  bool hasWgmma =
      isHopper(kernel.target) &&
      kernel.function.walk([](MmaOp) { return WalkResult::interrupt(); })
          .wasInterrupted();
  lowerings.add(hasWgmma ? lowerSilentAssert : lowerReportedAssert);
  lowerings.add(lowerPrint);
}
