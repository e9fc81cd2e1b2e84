#include "tile/Compiler/Pipeline.h"

#include "tile/Conversion/TileGPUToNVVM/Passes.h"
#include "tile/Dialect/Tile/Expansion/Passes.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace tile::gpu;

void tile::buildOptimizationPipeline(OpPassManager &pm,
                                     const Options &options) {
  pm.addPass(createCanonicalizerPass());
  pm.addPass(createCSEPass());
}

void tile::buildLoweringPipeline(OpPassManager &pm, const Options &options) {
  const std::string &target = options.target;
  OpPassManager &kernel = pm.nest<func::FuncOp>();

  // Decide who does what. This is still tile IR, which the interpreter runs.
  kernel.addPass(createIsolateGrids());
  kernel.addPass(createClassifyAccesses({target, options.bulkCopy}));
  kernel.addPass(createNarrowIntegers());
  kernel.addPass(createAssignWarps({target, options.warps}));
  if (options.warpSpecialize)
    kernel.addPass(createSpecializeWarps({target, options.stages}));
  kernel.addPass(createExpandIntegers());
  kernel.addPass(createScheduleGrid(
      {target, options.persistent, options.reorderItems, options.workQueue}));
  kernel.addPass(createExpandMath({options.exact}));
  kernel.addPass(createCanonicalizerPass());
  kernel.addPass(createCSEPass());

  // Decide where each tile lives, and when it moves.
  kernel.addPass(createAssignLayouts({target}));
  kernel.addPass(createBudgetRegisters({target}));
  if (!options.exact)
    kernel.addPass(createDeferLaneSums());
  if (options.pipeline)
    kernel.addPass(createPipelineLoops({target}));
  kernel.addPass(createStageStores({target}));
  kernel.addPass(createAllocateShared({target}));
  kernel.addPass(createInsertBarriers());
  kernel.addPass(createLowerArefs());

  pm.addPass(createConvertTileGPUToNVVM({target}));
}
