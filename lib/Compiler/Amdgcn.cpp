#include "Amdgcn.h"

#include "tile/Conversion/TileGPUToROCDL/Passes.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Transforms/Utils/AMDGPUEmitPrintf.h"

using namespace tile;

std::unique_ptr<llvm::TargetMachine>
amdgcn::createMachine(llvm::StringRef chip, const llvm::TargetOptions &flags) {
  static const llvm::Triple triple("amdgcn-amd-amdhsa");
  static const llvm::Target *target = [] {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmPrinter();
    LLVMInitializeAMDGPUAsmParser();
    std::string error;
    return llvm::TargetRegistry::lookupTarget(triple, error);
  }();
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, chip, "", flags, llvm::Reloc::PIC_, std::nullopt,
      llvm::CodeGenOptLevel::Aggressive));
}

/// HIP lends a kernel that prints a buffer, in the hidden argument at byte 72,
/// and writes out its records when the kernel has ended. Two words precede
/// them: the bytes in use, and the buffer's size. LLVM's expansion of printf
/// calls this for room, and drops the record if there is none.
static constexpr llvm::StringLiteral reserveRecord = R"(
define internal ptr addrspace(1) @__printf_alloc(i32 %bytes) alwaysinline {
entry:
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %argument = getelementptr i8, ptr addrspace(4) %hidden, i64 72
  %buffer = load ptr addrspace(1), ptr addrspace(4) %argument
  %second = getelementptr i8, ptr addrspace(1) %buffer, i64 4
  %size = load i32, ptr addrspace(1) %second
  br label %measure
measure:
  %used = phi i32 [ 0, %entry ], [ %seen, %claim ]
  %wanted = add i32 %used, %bytes
  %end = add i32 %wanted, 8
  %fits = icmp ule i32 %end, %size
  br i1 %fits, label %claim, label %full
claim:
  %outcome = cmpxchg ptr addrspace(1) %buffer, i32 %used, i32 %wanted
      syncscope("agent") monotonic monotonic
  %seen = extractvalue { i32, i1 } %outcome, 0
  %won = extractvalue { i32, i1 } %outcome, 1
  br i1 %won, label %claimed, label %measure
claimed:
  %start = add i32 %used, 8
  %record = getelementptr i8, ptr addrspace(1) %buffer, i32 %start
  ret ptr addrspace(1) %record
full:
  ret ptr addrspace(1) null
})";

static void expandPrinting(llvm::Function &callee) {
  llvm::SMDiagnostic error;
  [[maybe_unused]] bool failed = llvm::parseAssemblyInto(
      {reserveRecord, "printf"}, callee.getParent(), nullptr, error);
  assert(!failed && "the text above is valid");

  for (llvm::User *user : llvm::make_early_inc_range(callee.users())) {
    auto *call = llvm::cast<llvm::CallInst>(user);
    // The expansion adds blocks, so it must start at the end of one.
    llvm::BasicBlock *before = call->getParent();
    llvm::BasicBlock *after = before->splitBasicBlock(call);
    before->getTerminator()->eraseFromParent();
    llvm::IRBuilder<> builder(before);
    builder.SetCurrentDebugLocation(call->getDebugLoc());
    llvm::emitAMDGPUPrintfCall(builder,
                               llvm::SmallVector<llvm::Value *>(call->args()),
                               /*isBuffered=*/true);
    builder.CreateBr(after);
    call->eraseFromParent();
  }
  callee.eraseFromParent();
}

/// Null unless all of its uses are later in its own block.
static llvm::Instruction *firstUser(llvm::Instruction &instruction) {
  llvm::Instruction *first = nullptr;
  for (llvm::User *each : instruction.users()) {
    auto *user = llvm::cast<llvm::Instruction>(each);
    if (user->getParent() != instruction.getParent() ||
        llvm::isa<llvm::PHINode>(user))
      return nullptr;
    if (!first || user->comesBefore(first))
      first = user;
  }
  return first;
}

void amdgcn::sinkConditions(llvm::Function &function) {
  llvm::SmallVector<llvm::Instruction *> conditions;
  for (llvm::Instruction &instruction : llvm::instructions(function))
    if (instruction.getType()->isIntegerTy(1) &&
        llvm::isa<llvm::CmpInst, llvm::BinaryOperator, llvm::SelectInst>(
            instruction))
      conditions.push_back(&instruction);
  for (llvm::Instruction *condition : llvm::reverse(conditions))
    if (llvm::Instruction *user = firstUser(*condition))
      condition->moveBefore(user->getIterator());
}

void amdgcn::prepare(llvm::Module &module) {
  // Every ROCm that knows these chips loads this version.
  module.addModuleFlag(llvm::Module::Error, "amdhsa_code_object_version", 500);
  if (llvm::Function *callee = module.getFunction(printfSymbol))
    expandPrinting(*callee);
}
