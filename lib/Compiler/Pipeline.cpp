#include "tile/Compiler/Pipeline.h"

#include "FitTiles.h"
#include "tile/Conversion/TileGPUToNVVM/Passes.h"
#include "tile/Conversion/TileGPUToROCDL/Passes.h"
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

  const Target *chip = findTarget(options.target);
  if (chip && chip->hasAsyncCopy() && !chip->matrix.asynchronous) {
    pm.addNestedPass<func::FuncOp>(createHalveSteps({options.target}));
    normalize(pm);
  }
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
    pm.addPass(createRelaxTanh());
    pm.addPass(createSeparateBiases());
    pm.addPass(createFoldScales());
    pm.addPass(createRelaxRounding());
    pm.addPass(createSinkScales());
    normalize(pm);
    pm.addPass(createContractExponents());
    pm.addPass(createCanonicalizerPass());
  }
  pm.addPass(createFoldAccumulators());

  if (options.trimLoops)
    pm.addPass(createSkipMasks());
  pm.addPass(createSplitReductions({.splits = options.splits}));
  normalize(pm);
}

static void plan(OpPassManager &kernel, const tile::Options &options) {
  const std::string &target = options.target;

  // Decide who does what. This is still tile IR, which the interpreter runs.
  kernel.addPass(createAdmitFloat32({target}));
  kernel.addPass(createFlattenPatches());
  kernel.addPass(createClassifyAccesses({target, options.bulkCopy}));
  kernel.addPass(tile::createNarrowIntegers());
  kernel.addPass(tile::createNarrowFloats());
  kernel.addPass(createAssignWarps({target, options.warps, options.cluster}));
  kernel.addPass(createPrepareMatmuls({target}));
  if (options.warpSpecialize)
    kernel.addPass(
        createSpecializeWarps({target, options.stages, options.sharedBytes}));
  kernel.addPass(createStageLoads({target, options.stages,
                                   /*fallback=*/options.warpSpecialize,
                                   options.sharedBytes}));
  kernel.addPass(tile::createExpandIntegers());
  kernel.addPass(createShareLoads({target, options.cluster}));
  kernel.addPass(createScheduleGrid(
      {target, options.persistent, options.reorderItems, options.workQueue}));
  kernel.addPass(tile::createExpandFormats({target}));
  kernel.addPass(tile::createExpandMath({options.exact}));
  kernel.addPass(createCanonicalizerPass());
  kernel.addPass(createCSEPass());

  // Decide where each tile lives, and when it moves.
  kernel.addPass(createAlternateConsumers({target, options.consumers}));
  kernel.addPass(createAssignLayouts({target}));
  kernel.addPass(createInterleaveFactors());
  kernel.addPass(createFitRings({target, options.sharedBytes}));
  kernel.addPass(createBudgetRegisters({target}));
  kernel.addPass(createParkTiles({target, options.sharedBytes}));
  if (!options.exact)
    kernel.addPass(createDeferLaneSums());
  if (options.pipeline)
    kernel.addPass(createPipelineLoops({target, options.pingPong}));
  if (options.pipeline)
    kernel.addPass(createPreloadRegisters({target}));
  kernel.addPass(createStageStores({target, options.sharedBytes}));
  kernel.addPass(createAllocateShared({target, options.sharedBytes}));
}

bool tile::isForAmd(const Options &options) {
  const Target *chip = findTarget(options.target);
  return chip && chip->vendor == Target::Vendor::AMD;
}

void tile::buildLoweringPipeline(OpPassManager &pm, const Options &options) {
  bool isAmd = isForAmd(options);
  OpPassManager &kernel = pm.nest<func::FuncOp>();
  if (options.swapOperands)
    kernel.addPass(createSwapOperands({options.target}));
  kernel.addPass(
      createChooseTensorCores({options.target, options.matrixWarps}));
  kernel.addPass(createIsolateGrids());
  // Most kernels are written with more shared memory in mind than AMD's.
  if (isAmd)
    kernel.addPass(createFitTiles(plan, options));
  else
    plan(kernel, options);
  kernel.addPass(createPrefetchLoads());
  if (options.warmCache)
    kernel.addPass(createWarmCache({options.target}));
  kernel.addPass(createInsertBarriers());
  kernel.addPass(createLowerArefs());
  kernel.addPass(createOrderScratch());

  pm.addPass(isAmd ? createConvertTileGPUToROCDL({options.target})
                   : createConvertTileGPUToNVVM(
                         {options.target, options.dependentLaunch}));
}
