#include "tile/Dialect/Tile/IR/Ops.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

namespace tile {
#define GEN_PASS_DEF_FOLDACCUMULATORS
#include "tile/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace tile

using namespace mlir;
using namespace tile;

static bool isZero(Value value) {
  return matchPattern(value, m_AnyZeroFloat()) || matchPattern(value, m_Zero());
}

static void foldIntoProduct(Operation *sum) {
  // In `acc + a @ b + c @ d`, each product takes over the sum before it.
  for (int side : {1, 0}) {
    auto product = sum->getOperand(side).getDefiningOp<MatmulOp>();
    if (!product || !product->hasOneUse() ||
        product->getBlock() != sum->getBlock() ||
        !isZero(product.getAccumulator()))
      continue;
    product->moveBefore(sum);
    product.getAccumulatorMutable().assign(sum->getOperand(1 - side));
    sum->replaceAllUsesWith(product);
    sum->erase();
    return;
  }
}

namespace {
struct FoldAccumulatorsPass
    : tile::impl::FoldAccumulatorsBase<FoldAccumulatorsPass> {
  void runOnOperation() override {
    getOperation()->walk([](Operation *op) {
      if (isa<arith::AddFOp, arith::AddIOp>(op) &&
          !op->getParentOfType<RoleOp>())
        foldIntoProduct(op);
    });
  }
};
} // namespace
