#include "tile/Compiler/Pipeline.h"

#include "tile/Conversion/TileGPUToNVVM/Passes.h"
#include "tile/Dialect/Tile/Expansion/Passes.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace tile::gpu;

/// The form that the optimizations expect and leave: each value computed once,
/// at its smallest shape, and outside the loops that it does not vary in.
static void normalize(OpPassManager &pm) {
  pm.addPass(tile::createSinkBroadcasts());
  pm.addPass(createCanonicalizerPass());
  pm.addPass(tile::createHoistInvariants());
  pm.addPass(createCSEPass());
}

void tile::buildOptimizationPipeline(OpPassManager &pm,
                                     const Options &options) {
  pm.addPass(createCanonicalizerPass());
  normalize(pm);
  if (options.exact)
    return;

  if (options.trimLoops) {
    // A user's own `if` around the steps of two loops would keep them apart.
    pm.addPass(createTrimLoops({.branchesOnly = true}));
    normalize(pm);
  }
  if (options.fuseReductions) {
    pm.addPass(createFuseReductions());
    normalize(pm);
  }
  if (options.trimLoops)
    pm.addPass(createTrimLoops());

  if (options.simplifyArithmetic) {
    pm.addPass(createFoldScales());
    pm.addPass(createSeparateBiases());
    pm.addPass(createSinkScales());
    normalize(pm);
    pm.addPass(createContractExponents());
    pm.addPass(createCanonicalizerPass());
    pm.addPass(createRelaxTanh());
  }
  pm.addPass(createFoldAccumulators());

  if (options.trimLoops)
    pm.addPass(createSkipMasks());
  pm.addPass(createSplitReductions({.splits = options.splits}));
  normalize(pm);
}

void tile::buildLoweringPipeline(OpPassManager &pm, const Options &options) {
  const std::string &target = options.target;
  OpPassManager &kernel = pm.nest<func::FuncOp>();

  // Decide who does what. This is still tile IR, which the interpreter runs.
  if (options.swapOperands)
    kernel.addPass(createSwapOperands({target}));
  kernel.addPass(createIsolateGrids());
  kernel.addPass(createFlattenPatches());
  kernel.addPass(createClassifyAccesses({target, options.bulkCopy}));
  kernel.addPass(createNarrowIntegers());
  kernel.addPass(createAssignWarps({target, options.warps, options.cluster}));
  kernel.addPass(createPrepareMatmuls({target}));
  const Target *chip = findTarget(target);
  if (options.warpSpecialize && chip && chip->specializesWarps)
    kernel.addPass(createSpecializeWarps({target, options.stages}));
  else
    kernel.addPass(createStageLoads({target, options.stages}));
  kernel.addPass(createExpandIntegers());
  kernel.addPass(createShareLoads({target, options.cluster}));
  kernel.addPass(createScheduleGrid(
      {target, options.persistent, options.reorderItems, options.workQueue}));
  kernel.addPass(createExpandFormats({target}));
  kernel.addPass(createExpandMath({options.exact}));
  kernel.addPass(createCanonicalizerPass());
  kernel.addPass(createCSEPass());

  // Decide where each tile lives, and when it moves.
  kernel.addPass(createAlternateConsumers({target, options.consumers}));
  kernel.addPass(createAssignLayouts({target}));
  kernel.addPass(createFitRings({target}));
  kernel.addPass(createBudgetRegisters({target}));
  kernel.addPass(createParkTiles({target, options.sharedBytes}));
  if (!options.exact)
    kernel.addPass(createDeferLaneSums());
  if (options.pipeline)
    kernel.addPass(createPipelineLoops({target, options.pingPong}));
  kernel.addPass(createStageStores({target}));
  kernel.addPass(createAllocateShared({target, options.sharedBytes}));
  kernel.addPass(createPrefetchLoads());
  kernel.addPass(createInsertBarriers());
  kernel.addPass(createLowerArefs());

  pm.addPass(createConvertTileGPUToNVVM({target, options.dependentLaunch}));
}
