#include "RegisterStamps.h"

#include "mlir/Interfaces/ControlFlowInterfaces.h"

using namespace mlir;
using namespace tile;
using namespace tile::sim;

RegisterStamps::RegisterStamps(LLVM::LLVMFuncOp host, MachineCalls &calls)
    : calls(calls) {
  SmallVector<ptx::WgmmaOp> wgmmas;
  host.walk([&](ptx::WgmmaOp op) {
    wgmmas.push_back(op);
    resultStamps[op] = calls.allocateWord();
  });
  for (ptx::WgmmaOp op : wgmmas) {
    Value accumulators = stampOf(op.getAccumulators().front());
    bool registerA = op.getA().size() > 1;
    operandStamps[op] = {accumulators,
                         registerA ? stampOf(op.getA().back()) : accumulators};
    checkUses(op.getUpdated().front());
  }
}

Value RegisterStamps::stampOf(Value value) {
  if (Value known = stamps.lookup(value))
    return known;
  if (auto argument = dyn_cast<BlockArgument>(value))
    return stampOfArgument(argument);
  Operation *op = value.getDefiningOp();
  if (isa<ptx::PinOp>(op))
    return stampOf(op->getOperand(cast<OpResult>(value).getResultNumber()));

  calls.setInsertionPointAfter(op);
  calls.setLoc(op->getLoc());
  if (isa<ptx::WgmmaOp>(op))
    return stamps[value] = LLVM::LoadOp::create(calls, calls.getI64Type(),
                                                resultStamps[op]);
  if (op->hasTrait<OpTrait::ConstantLike>())
    return stamps[value] = calls.word(0);
  return stamps[value] = calls.execute({Opcode::StampRegisters});
}

Value RegisterStamps::stampOfArgument(BlockArgument argument) {
  Block *block = argument.getOwner();
  Value stamp = block->addArgument(calls.getI64Type(), argument.getLoc());
  stamps[argument] = stamp;
  for (BlockOperand &edge : block->getUses()) {
    auto branch = cast<BranchOpInterface>(edge.getOwner());
    // Reserved first, as following the value may add arguments after this one.
    calls.moveTo(branch);
    branch.getSuccessorOperands(edge.getOperandNumber()).append(calls.word(0));
  }
  for (BlockOperand &edge : block->getUses()) {
    auto passed = [&] {
      return cast<BranchOpInterface>(edge.getOwner())
          .getSuccessorOperands(edge.getOperandNumber());
    };
    Value incoming = stampOf(passed()[argument.getArgNumber()]);
    passed()
        .getMutableForwardedOperands()[cast<BlockArgument>(stamp)
                                           .getArgNumber()]
        .set(incoming);
  }
  return stamp;
}

void RegisterStamps::checkUses(Value value) {
  if (!checked.insert(value).second)
    return;
  // Adding stamps to a branch moves its operands, so the uses are read first.
  SmallVector<Value> copies;
  SmallVector<Operation *> readers;
  for (OpOperand &use : value.getUses()) {
    Operation *user = use.getOwner();
    if (isa<ptx::PinOp>(user))
      copies.push_back(user->getResult(use.getOperandNumber()));
    else if (auto branch = dyn_cast<BranchOpInterface>(user))
      copies.push_back(
          *branch.getSuccessorBlockArgument(use.getOperandNumber()));
    else if (!isa<ptx::WgmmaOp>(user))
      readers.push_back(user);
  }
  for (Operation *reader : readers) {
    Value stamp = stampOf(value);
    calls.moveTo(reader);
    calls.execute({Opcode::UseAccumulator}, stamp);
  }
  for (Value copy : copies)
    checkUses(copy);
}
