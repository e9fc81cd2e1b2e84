#include "tile/Compiler/Pipeline.h"

#include "mlir/Transforms/Passes.h"

using namespace mlir;

void tile::buildOptimizationPipeline(OpPassManager &pm,
                                     const Options &options) {
  pm.addPass(createCanonicalizerPass());
  pm.addPass(createCSEPass());
}

void tile::buildLoweringPipeline(OpPassManager &pm, const Options &options) {}
