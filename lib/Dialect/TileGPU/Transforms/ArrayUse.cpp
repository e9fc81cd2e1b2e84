#include "ArrayUse.h"

#include "tile/Dialect/Tile/IR/Kernel.h"

using namespace mlir;
using namespace tile;

bool tile::gpu::isScratch(Value array) {
  return array.getDefiningOp<ScratchOp>() != nullptr;
}

bool tile::gpu::writesArray(Operation *op) {
  Value array = accessedArray(op);
  return array && hasEffect<MemoryEffects::Write>(op, array);
}

bool tile::gpu::isAtomic(Operation *op) {
  if (auto store = dyn_cast<StoreOp>(op))
    return store.getCombiner().has_value();
  if (auto scatter = dyn_cast<ScatterOp>(op))
    return scatter.getCombiner().has_value();
  return isa<TicketOp>(op);
}

bool tile::gpu::mayOverlapItself(Value array) {
  auto argument = dyn_cast<BlockArgument>(array);
  return argument && !argument.getOwner()->getParentOp()->hasAttr(
                         TileDialect::disjointAttr);
}

bool tile::gpu::mayOverlap(Value array, Value other) {
  return array == other || (mayOverlapItself(array) && mayOverlapItself(other));
}

SmallVector<Operation *> tile::gpu::accessesTo(Value array, Operation *scope) {
  SmallVector<Operation *> accesses;
  scope->walk([&](Operation *op) {
    if (Value other = accessedArray(op); other && mayOverlap(array, other))
      accesses.push_back(op);
  });
  if (llvm::any_of(accesses, writesArray))
    scope->walk([&](AtomicOp atomic) {
      if (atomic.isOrdered() &&
          isScratch(atomic.getArray()) == isScratch(array))
        accesses.push_back(atomic);
    });
  return accesses;
}

bool tile::gpu::readsConstantMemory(Operation *load) {
  return llvm::none_of(
      accessesTo(accessedArray(load), load->getParentOfType<GridOp>()),
      writesArray);
}
