#include "NVVMLowerings.h"

#include "tile/Conversion/PlanAttribute.h"
#include "tile/Conversion/TileGPUToNVVM/Passes.h"
#include "tile/Dialect/Tile/IR/Kernel.h"
#include "tile/Dialect/TileGPU/Transforms/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace tile {
#define GEN_PASS_DEF_CONVERTTILEGPUTONVVM
#include "tile/Conversion/TileGPUToNVVM/Passes.h.inc"
} // namespace tile

using namespace mlir;
using namespace tile;
using namespace tile::gpu;
using namespace tile::threads;

static constexpr StringLiteral sharedMemoryName = "shared_memory";

static LLVM::GlobalOp declareSharedMemory(func::FuncOp kernel) {
  constexpr uint64_t widestSwizzlePeriod = 1024;
  OpBuilder builder(kernel);
  return LLVM::GlobalOp::create(
      builder, kernel.getLoc(),
      LLVM::LLVMArrayType::get(builder.getI8Type(), 0),
      /*isConstant=*/false, LLVM::Linkage::External, sharedMemoryName,
      Attribute(), widestSwizzlePeriod, sharedSpace);
}

/// ptxas heeds setmaxnreg only if it knows the registers at launch, which takes
/// both bounds.
static void markAsKernel(KernelFunction &kernel) {
  using NVVM::NVVMDialect;
  Builder builder(kernel.function);
  kernel.function->setAttr(NVVMDialect::getKernelFuncAttrName(),
                           builder.getUnitAttr());
  kernel.function->setAttr(NVVMDialect::getReqntidAttrName(),
                           builder.getDenseI32ArrayAttr(kernel.plan.threads));
  if (llvm::any_of(kernel.roles.getOps<RoleOp>(), [](RoleOp role) {
        return role->hasAttr(TileGPUDialect::registersAttr);
      }))
    kernel.function->setAttr(NVVMDialect::getMinctasmAttrName(),
                             builder.getI32IntegerAttr(1));
}

static LogicalResult lowerGrid(KernelFunction &kernel, bool dependent) {
  markAsKernel(kernel);
  nvvm::publishSignals(kernel);
  nvvm::outlivePeersAccesses(kernel);
  nvvm::drainBulkStores(kernel);

  Lowerings lowerings(kernel);
  nvvm::addSignalLowerings(lowerings);
  nvvm::addAsyncCopyLowerings(lowerings);
  nvvm::addCudaCallLowerings(lowerings);
  nvvm::addMessageLowerings(lowerings, kernel);
  nvvm::addBulkCopyLowerings(lowerings);
  nvvm::addClusterLowerings(lowerings);
  if (nvvm::isHopper(kernel.target))
    nvvm::addWgmmaLowerings(lowerings);
  else
    nvvm::addMmaSyncLowerings(lowerings);
  if (failed(lowerings.apply()))
    return failure();

  nvvm::prefetchTensorMaps(kernel);
  if (dependent)
    nvvm::launchDependently(kernel);
  kernel.dispatchRoles();
  return success();
}

static LogicalResult convert(ModuleOp module, const Target &target,
                             bool dependent) {
  FailureOr<func::FuncOp> source = findKernel(module);
  if (failed(source) || failed(checkStage(*source, Stage::Signalled)))
    return failure();

  PlanBuilder planner(*source);
  LLVM::GlobalOp sharedMemory = declareSharedMemory(*source);
  for (auto [index, grid] : llvm::enumerate(source->getOps<GridOp>())) {
    std::string symbol = source->getName().str();
    if (index > 0 || symbol == sharedMemoryName)
      symbol += "_" + std::to_string(index);
    KernelFunction kernel(grid, symbol, planner, sharedMemory, target,
                          nvvm::instructions(target));
    if (failed(lowerGrid(kernel, dependent)))
      return failure();
    planner.plan.kernels.push_back(kernel.plan);
  }
  source->erase();
  attachPlan(module, planner.plan);
  return lowerScalarCode(module);
}

namespace {
struct ConvertTileGPUToNVVM
    : tile::impl::ConvertTileGPUToNVVMBase<ConvertTileGPUToNVVM> {
  using Base::Base;

  void runOnOperation() override {
    const Target *target = resolveTarget(getOperation(), targetName);
    if (!target || failed(convert(getOperation(), *target, dependentLaunch)))
      signalPassFailure();
  }
};
} // namespace
