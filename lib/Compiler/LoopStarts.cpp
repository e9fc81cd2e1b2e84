#include "LoopStarts.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace {
/// The two uses of a constant: by the loop, and by what follows if it is
/// skipped.
struct Start {
  Use *entering, *skipping;
};
} // namespace

static SmallVector<Start> findStarts(const Loop &loop, BasicBlock *guard) {
  SmallVector<Start> starts;
  for (PHINode &carried : loop.getHeader()->phis()) {
    Use &first = carried.getOperandUse(
        carried.getBasicBlockIndex(loop.getLoopPredecessor()));
    Value *next = carried.getIncomingValueForBlock(loop.getLoopLatch());
    Type *type = carried.getType();
    if (!isa<Constant>(first) || !cast<Constant>(first)->isNullValue() ||
        !isa<Instruction>(next) || !type->isFPOrFPVectorTy() ||
        type->getPrimitiveSizeInBits() != 32)
      continue;
    for (User *user : next->users()) {
      auto *result = dyn_cast<PHINode>(user);
      int way = result ? result->getBasicBlockIndex(guard) : -1;
      if (way >= 0 && result->getIncomingValue(way) == first) {
        starts.push_back({&first, &result->getOperandUse(way)});
        break;
      }
    }
  }
  return starts;
}

/// Zeros in registers of their own, which LLVM cannot merge or move.
static Value *makeZeros(IRBuilder<> &builder, size_t count) {
  auto move = [](size_t index) {
    return formatv("mov.b32 ${0}, 0;", index).str();
  };
  Type *words = StructType::get(
      builder.getContext(), SmallVector<Type *>(count, builder.getInt32Ty()));
  return builder.CreateCall(InlineAsm::get(
      FunctionType::get(words, /*isVarArg=*/false),
      join(map_range(seq(count), move), "\n\t"),
      join(SmallVector<StringRef>(count, "=r"), ","), /*hasSideEffects=*/true));
}

void tile::shareLoopStarts(Function &function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  for (Loop *loop : loops.getLoopsInPreorder()) {
    BasicBlock *guard = loop->getLoopPredecessor();
    if (guard && guard->getSingleSuccessor())
      guard = guard->getSinglePredecessor();
    if (!guard || !loop->getLoopLatch())
      continue;
    SmallVector<Start> starts = findStarts(*loop, guard);
    if (starts.size() < 2)
      continue;
    IRBuilder<> builder(guard->getTerminator());
    Value *zeros = makeZeros(builder, starts.size());
    for (auto [index, start] : enumerate(starts)) {
      Value *zero =
          builder.CreateBitCast(builder.CreateExtractValue(zeros, index),
                                start.entering->get()->getType());
      start.entering->set(zero);
      start.skipping->set(zero);
    }
  }
}
