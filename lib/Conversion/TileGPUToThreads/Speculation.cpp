#include "Speculation.h"

#include "tile/Dialect/Tile/IR/Marks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace tile;

/// Each holds one more register until the branch. Of 8, 12 and 16, this is
/// fastest for attention on an H100; 16 spills at head sizes 64 and 256.
constexpr size_t mostElementsAhead = 12;

static bool isConstant(Value value) {
  return matchPattern(value, m_Constant());
}

/// The only user of `result`, if it could as well come before the branch.
static Operation *findFollower(OpResult result) {
  Operation *branch = result.getOwner();
  Operation *user = result.hasOneUse() ? *result.user_begin() : nullptr;
  if (!user || user->getBlock() != branch->getBlock() || !isPure(user) ||
      user->getNumRegions() != 0 ||
      user->getResultTypes() != TypeRange(result.getType()))
    return nullptr;
  auto isReady = [&](Value operand) {
    Operation *source = operand.getDefiningOp();
    return operand == result || isConstant(operand) || !source ||
           source->getBlock() != branch->getBlock() ||
           source->isBeforeInBlock(branch);
  };
  return llvm::all_of(user->getOperands(), isReady) ? user : nullptr;
}

/// Makes `result` what `follower` made of it.
static void absorb(scf::IfOp branch, OpResult result, Operation *follower) {
  auto repeat = [&](scf::YieldOp yield, Operation *before) {
    OpBuilder builder(before);
    OpOperand &yielded = yield->getOpOperand(result.getResultNumber());
    IRMapping mapping;
    mapping.map(result, yielded.get());
    for (Value operand : follower->getOperands())
      if (isConstant(operand))
        builder.clone(*operand.getDefiningOp(), mapping);
    yielded.set(builder.clone(*follower, mapping)->getResult(0));
  };
  repeat(branch.thenYield(), branch.thenYield());
  repeat(branch.elseYield(), branch);
  follower->getResult(0).replaceAllUsesWith(result);
  follower->erase();
}

void threads::speculate(Operation *scope) {
  SmallVector<scf::IfOp> branches;
  scope->walk([&](scf::IfOp branch) {
    if (branch->hasAttr(unlikelyAttr))
      branches.push_back(branch);
  });
  for (scf::IfOp branch : branches) {
    // Those of one row, which need not wait for the others' maxima.
    auto maskOf = [&](OpResult result) {
      return branch.thenYield()
          .getOperand(result.getResultNumber())
          .getDefiningOp<arith::SelectOp>()
          .getCondition();
    };
    Value first = maskOf(branch->getResult(0));
    auto row =
        llvm::filter_to_vector(branch->getResults(), [&](OpResult result) {
          return maskOf(result) == first;
        });
    for (OpResult result : ArrayRef(row).take_front(mostElementsAhead))
      while (Operation *follower = findFollower(result))
        absorb(branch, result, follower);
  }
}
