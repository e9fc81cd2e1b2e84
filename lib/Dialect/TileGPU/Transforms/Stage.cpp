#include "tile/Dialect/TileGPU/Transforms/Stage.h"

#include "tile/Dialect/Tile/IR/Kernel.h"
#include "tile/Dialect/Tile/IR/Nesting.h"
#include "tile/Dialect/TileGPU/IR/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace tile;
using namespace tile::gpu;

static bool isScalarOfOuterItem(Value value) {
  auto grid = value.getParentRegion()->getParentOfType<GridOp>();
  return grid && !isTile(value) && innerGridOf(grid);
}

static bool reachesDeviceAsItIs(Value value) {
  Operation *op = value.getDefiningOp();
  return !op || op->hasTrait<OpTrait::ConstantLike>() ||
         isa<ArrayType, ArefType>(value.getType()) ||
         isScalarOfOuterItem(value);
}

bool tile::gpu::reachesDevice(Value value) {
  return reachesDeviceAsItIs(value) || isKnownAtLaunch(value);
}

/// Why the lowering has no meaning for `op`, or null if it has one.
static const char *obstacleToLowering(Operation *op) {
  if (!isa<scf::ForOp, scf::WhileOp, scf::IfOp, scf::YieldOp, scf::ConditionOp,
           func::ReturnOp>(op) &&
      !llvm::is_contained({"tile", "tile_gpu", "arith", "math", "ub"},
                          op->getName().getDialectNamespace()))
    return "cannot be part of a kernel";
  for (Type type : op->getResultTypes())
    if (isa<ShapedType>(type) &&
        !(hasTileShape(type) && isElementType(getElementTypeOrSelf(type))))
      return "must give a tile or a scalar";
  auto constant = dyn_cast<arith::ConstantOp>(op);
  if (constant && isTile(constant) &&
      !isa<SplatElementsAttr>(constant.getValue()))
    return "must fill its tile with one value; compute the others from "
           "'tile.iota', or load them";
  return nullptr;
}

static bool isIsolated(Operation *op) {
  auto grid = dyn_cast<GridOp>(op);
  if (grid && !grid.getOps<RolesOp>().empty())
    return llvm::all_of(grid.getIndices(), [](Value index) {
      return llvm::all_of(index.getUsers(), [](Operation *user) {
        return user->getParentOfType<RoleOp>() != nullptr;
      });
    });
  if (!isa<GridOp, RoleOp>(op))
    return true;
  SetVector<Value> captures;
  getUsedValuesDefinedAbove(op->getRegions(), captures);
  captures.remove_if(reachesDeviceAsItIs);
  return !findUnknownAtLaunch(captures.getArrayRef());
}

static bool hasRoles(Operation *op) {
  auto grid = dyn_cast<GridOp>(op);
  return !grid || innerGridOf(grid) ||
         llvm::any_of(grid.getOps<RolesOp>(),
                      [](RolesOp roles) { return !roles.getBody()->empty(); });
}

static bool isScheduled(Operation *op) {
  auto grid = dyn_cast<GridOp>(op);
  return !grid || (itemAxesOf(grid) == 1 && !innerGridOf(grid));
}

static bool covers(ArrayRef<int64_t> extents, Value tile) {
  ArrayRef<int64_t> shape = tileType(tile).getShape();
  return extents.size() == shape.size() &&
         std::ranges::equal(extents, shape, std::greater_equal());
}

static bool isLaidOut(Operation *op) {
  if (isa<ArefPutOp>(op))
    return llvm::all_of(op->getOperands(), [](Value value) {
      return !isTile(value) ||
             (isShared(value.getType()) && value.hasOneUse() &&
              isa_and_present<LoadOp, GatherOp, ToSharedOp>(
                  value.getDefiningOp()));
    });
  auto role = op->getParentOfType<RoleOp>();
  return llvm::all_of(op->getResults(), [&](Value value) {
    if (isShared(value.getType()))
      return covers(sharedLayoutOf(value).extents, value);
    if (!isInRegisters(value.getType()))
      return !isTile(value);
    const Layout &layout = layoutOf(value);
    return covers(layout.getExtents(), value) &&
           (!role || countOf(layout.getWarps()) == warpsOf(role));
  });
}

static bool isAllocated(Operation *op) {
  if (isa<GridOp>(op))
    return op->hasAttrOfType<ArrayAttr>(TileGPUDialect::sharedMapAttr);
  if (auto ring = dyn_cast<ArefCreateOp>(op))
    return offsetsOf(op).size() ==
           ring.getType().getPayload().size() + (isLocal(ring) ? 0 : 2);
  return !isa<ToSharedOp, StagedStoreOp, TicketOp>(op) || fillsSlot(op) ||
         offsetsOf(op).size() == 1;
}

static bool isNoAref(Operation *op) { return !isa<ArefCreateOp>(op); }

static bool hasEncodings(Operation *op) {
  return llvm::any_of(op->getResultTypes(), [](Type type) {
    auto tile = dyn_cast<RankedTensorType>(type);
    return tile && tile.getEncoding();
  });
}

static bool hasSharedMap(Operation *op) {
  return op->hasAttr(TileGPUDialect::sharedMapAttr);
}

static bool isSignal(Operation *op) { return isa<InitSignalsOp>(op); }

namespace {
struct Milestone {
  Stage stage;
  /// The pass that reaches it.
  const char *pass;
  /// What holds of every operation from here on, and the complaint if not.
  bool (*holds)(Operation *);
  const char *complaint;
  /// What holds of none before. Null if earlier passes cope with this stage.
  bool (*betrays)(Operation *) = nullptr;
};
} // namespace

static constexpr std::array<Milestone, 6> milestones = {{
    {Stage::Isolated, "--tile-isolate-grids", isIsolated,
     "needs work that is done outside its grid or its roles"},
    {Stage::InRoles, "--tile-assign-warps", hasRoles, "has no roles"},
    {Stage::Scheduled, "--tile-schedule-grid", isScheduled,
     "must have one axis, for its blocks"},
    {Stage::LaidOut, "--tile-assign-layouts", isLaidOut,
     "has a tile without a layout that suits it", hasEncodings},
    {Stage::Allocated, "--tile-allocate-shared", isAllocated,
     "has no place in shared memory", hasSharedMap},
    {Stage::Signalled, "--tile-lower-arefs", isNoAref, "is still an aref",
     isSignal},
}};

/// The first operation of the kernel that satisfies `predicate`, or null.
static Operation *findOp(func::FuncOp kernel,
                         function_ref<bool(Operation *)> predicate) {
  Operation *found = nullptr;
  kernel.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
    found = predicate(op) ? op : nullptr;
    return failure(found);
  });
  return found;
}

/// A constant that has been hoisted has no location, but its users do.
static InFlightDiagnostic complain(Operation *op) {
  bool isLost = isa<UnknownLoc>(op->getLoc()) && !op->use_empty();
  return emitError((isLost ? *op->user_begin() : op)->getLoc())
         << "'" << op->getName() << "' op ";
}

LogicalResult tile::gpu::checkStage(func::FuncOp kernel, Stage stage) {
  auto module = dyn_cast_if_present<ModuleOp>(kernel->getParentOp());
  if (!module)
    return kernel.emitOpError("must stand in a module");
  if (failed(findKernel(module)))
    return failure();
  if (Operation *op = findOp(kernel, obstacleToLowering))
    return complain(op) << obstacleToLowering(op);

  for (const Milestone &milestone : milestones) {
    if (milestone.stage <= stage) {
      if (Operation *op = findOp(kernel, std::not_fn(milestone.holds)))
        return complain(op)
               << milestone.complaint << "; run " << milestone.pass << " first";
    } else if (milestone.betrays) {
      if (Operation *op = findOp(kernel, milestone.betrays))
        return complain(op) << "has been through " << milestone.pass
                            << ", which must come after this pass";
    }
  }
  return success();
}
