#include "Legalize.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace tile;

namespace {

bool isHalf(const Value *value) { return value->getType()->is16bitFPTy(); }

/// Rewrites one instruction at a time, joined to the rest by bit casts.
class Softener : IRBuilder<> {
public:
  explicit Softener(Function &function)
      : IRBuilder<>(function.getContext()), module(*function.getParent()) {}

  void soften(Instruction &instruction);

private:
  Value *widen(Value *value);
  Value *round(Value *wide, Type *type);
  Value *convertToOdd(Value *integer, bool isSigned);
  Value *computeWide(Instruction &instruction);
  void moveAsBits(Instruction &instruction);

  Module &module;
};

Value *Softener::widen(Value *value) {
  if (!isHalf(value))
    return value;
  FunctionCallee callee = module.getOrInsertFunction(
      value->getType()->isHalfTy() ? sim::widenHalfSymbol
                                   : sim::widenBrainFloatSymbol,
      getDoubleTy(), getInt32Ty());
  return CreateCall(
      callee, CreateZExt(CreateBitCast(value, getInt16Ty()), getInt32Ty()));
}

Value *Softener::round(Value *wide, Type *type) {
  FunctionCallee callee = module.getOrInsertFunction(
      type->isHalfTy() ? sim::roundToHalfSymbol : sim::roundToBrainFloatSymbol,
      getInt32Ty(), getDoubleTy());
  return CreateBitCast(CreateTrunc(CreateCall(callee, wide), getInt16Ty()),
                       type);
}

/// To a double, with the bits that do not fit folded into the last that does,
/// so that rounding it again is like rounding once.
Value *Softener::convertToOdd(Value *integer, bool isSigned) {
  if (integer->getType()->isIntegerTy(64)) {
    constexpr uint64_t low = 0x7ff, exact = uint64_t{1} << 52;
    Value *sticky = CreateAdd(CreateAnd(integer, low), getInt64(low));
    Value *shifted = isSigned ? CreateAdd(integer, getInt64(exact)) : integer;
    integer = CreateSelect(CreateICmpULT(shifted, getInt64(2 * exact)), integer,
                           CreateAnd(CreateOr(integer, sticky), ~low));
  }
  return isSigned ? CreateSIToFP(integer, getDoubleTy())
                  : CreateUIToFP(integer, getDoubleTy());
}

Value *Softener::computeWide(Instruction &instruction) {
  Type *type = isHalf(&instruction) ? getDoubleTy() : instruction.getType();
  Value *first = instruction.getOperand(0);
  if (isa<FPExtInst, FPTruncInst>(instruction))
    return CreateFPCast(widen(first), type);
  if (isa<SIToFPInst, UIToFPInst>(instruction))
    return convertToOdd(first, isa<SIToFPInst>(instruction));
  if (auto *call = dyn_cast<IntrinsicInst>(&instruction)) {
    SmallVector<Value *> arguments;
    for (Value *argument : call->args())
      arguments.push_back(widen(argument));
    return CreateIntrinsic(type, call->getIntrinsicID(), arguments);
  }
  Instruction *wide = instruction.clone();
  wide->mutateType(type);
  for (Use &operand : wide->operands())
    operand = widen(operand);
  return Insert(wide);
}

void Softener::moveAsBits(Instruction &instruction) {
  auto *phi = dyn_cast<PHINode>(&instruction);
  Instruction *moved = Insert(instruction.clone());
  for (Use &operand : moved->operands()) {
    if (!isHalf(operand))
      continue;
    SetInsertPoint(
        phi ? cast<PHINode>(moved)->getIncomingBlock(operand)->getTerminator()
            : moved);
    operand = CreateBitCast(operand, getInt16Ty());
  }
  if (isHalf(moved)) {
    moved->dropPoisonGeneratingFlags();
    moved->clearSubclassOptionalData();
    moved->mutateType(getInt16Ty());
    SetInsertPoint(*moved->getInsertionPointAfterDef());
    instruction.replaceAllUsesWith(CreateBitCast(moved, instruction.getType()));
  }
}

void Softener::soften(Instruction &instruction) {
  SetInsertPoint(&instruction);
  if (isa<LoadInst, StoreInst, PHINode, SelectInst, FreezeInst>(instruction)) {
    moveAsBits(instruction);
  } else if (isa<UnaryOperator, BinaryOperator, FCmpInst, IntrinsicInst,
                 CastInst>(instruction) &&
             !isa<BitCastInst>(instruction)) {
    Value *wide = computeWide(instruction);
    instruction.replaceAllUsesWith(
        isHalf(&instruction) ? round(wide, instruction.getType()) : wide);
  } else {
    return;
  }
  instruction.eraseFromParent();
}

} // namespace

void sim::softenHalves(Function &function) {
  SmallVector<Instruction *> soft;
  for (Instruction &instruction : instructions(function)) {
    auto operands = instruction.operand_values();
    if ((isHalf(&instruction) || any_of(operands, isHalf)) &&
        none_of(operands, [](Value *v) { return v->getType()->isVectorTy(); }))
      soft.push_back(&instruction);
  }
  Softener softener(function);
  for (Instruction *instruction : soft)
    softener.soften(*instruction);

  // A cast to a float and back leaves no trace.
  for (Instruction &instruction : instructions(function)) {
    Value *source = &instruction;
    while (auto *cast = dyn_cast<BitCastInst>(source))
      source = cast->getOperand(0);
    if (source != &instruction && source->getType() == instruction.getType())
      instruction.replaceAllUsesWith(source);
  }
}
