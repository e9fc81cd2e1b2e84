#include "tile/Analysis/Products.h"

#include "tile/Dialect/Tile/IR/Ops.h"

#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace tile;

bool tile::hasFinalProducts(Operation *scope) {
  llvm::SetVector<Value> derived;
  RegionBranchSuccessorMapping flow;
  scope->walk([&](Operation *op) {
    if (isa<MatmulOp>(op))
      derived.insert(op->getResult(0));
    if (auto branch = dyn_cast<RegionBranchOpInterface>(op))
      branch.getSuccessorOperandInputMapping(flow);
  });
  for (size_t next = 0; next < derived.size(); ++next)
    for (OpOperand &use : derived[next].getUses()) {
      Operation *user = use.getOwner();
      auto matmul = dyn_cast<MatmulOp>(user);
      if ((matmul && &use != &matmul.getAccumulatorMutable()) ||
          (isa<ReduceOp>(user) && user->getParentOfType<LoopLikeOpInterface>()))
        return false;
      if (auto edges = flow.find(&use); edges != flow.end())
        derived.insert_range(edges->second);
      else
        derived.insert_range(user->getResults());
    }
  return true;
}
