#include "Instrument.h"

#include "AmdOps.h"
#include "NvidiaOps.h"

#include "mlir/Analysis/CFGLoopInfo.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Analysis/VectorUtils.h"

using namespace mlir;
using namespace tile;
using namespace tile::sim;

namespace {

std::optional<Space> spaceOf(Value pointer) {
  auto type = dyn_cast<LLVM::LLVMPointerType>(pointer.getType());
  if (!type)
    return std::nullopt;
  switch (static_cast<NVVM::NVVMMemorySpace>(type.getAddressSpace())) {
  case NVVM::NVVMMemorySpace::Global:
    return Space::Global;
  case NVVM::NVVMMemorySpace::Shared:
  case NVVM::NVVMMemorySpace::SharedCluster:
    return Space::Shared;
  default:
    return Space::Generic;
  }
}

/// Whether an ordering of that scope reaches other warps.
bool leavesWarp(std::optional<StringRef> scope) {
  return !scope || !(scope->starts_with("singlethread") ||
                     scope->starts_with("wavefront"));
}

/// Has the machine check whatever in the LLVM dialect could harm the host.
class Guards {
public:
  Guards(ModuleOp source, MachineCalls &calls, Program &program)
      : source(source), calls(calls), program(program) {}

  /// Fails, in silence, if `op` has no model.
  LogicalResult guard(Operation *op);

private:
  template <typename Op>
  LogicalResult guardAccess(Op op, Instruction access, OpOperand &address,
                            Type type);
  LogicalResult guardDivision(Operation *op, bool isSigned);
  LogicalResult replaceAddress(LLVM::AddressOfOp op);
  LogicalResult replace(Operation *op, Value word);

  ModuleOp source;
  MachineCalls &calls;
  Program &program;
  DataLayout layout;
};

template <typename Op>
LogicalResult Guards::guardAccess(Op op, Instruction access, OpOperand &address,
                                  Type type) {
  access.amount = layout.getTypeSize(type);
  // The layout pads a vector to a power of two, which an access does not touch.
  if (auto vector = dyn_cast<VectorType>(type))
    access.amount =
        llvm::divideCeil(vector.getNumElements() *
                             layout.getTypeSizeInBits(vector.getElementType()),
                         8);
  if (!leavesWarp(op.getSyncscope()))
    access.acquires = access.releases = false;
  access.space = *spaceOf(address.get());
  access.alignment = op.getAlignment().value_or(
      llvm::PowerOf2Ceil(std::min(access.amount, 16u)));
  address.set(calls.fromWord(calls.execute(access, address.get()),
                             address.get().getType()));
  return success();
}

LogicalResult Guards::guardDivision(Operation *op, bool isSigned) {
  APInt constant;
  if (matchPattern(op->getOperand(1), m_ConstantInt(&constant)) &&
      !constant.isZero() && !constant.isAllOnes())
    return success();
  auto type = dyn_cast<IntegerType>(op->getResult(0).getType());
  if (!type || type.getWidth() > 64)
    return failure();
  SmallVector<Value> operands(op->getOperands());
  if (isSigned && type.getWidth() < 64)
    for (Value &operand : operands)
      operand = LLVM::SExtOp::create(calls, calls.getI64Type(), operand);
  calls.execute({.opcode = Opcode::Divide,
                 .amount = type.getWidth(),
                 .isSigned = isSigned},
                operands);
  return success();
}

LogicalResult Guards::replace(Operation *op, Value word) {
  for (Value result : op->getResults())
    result.replaceAllUsesWith(calls.fromWord(word, result.getType()));
  op->erase();
  return success();
}

/// Nothing unless it is a constant text, or constant zeros.
std::optional<std::vector<std::byte>> contentsOf(LLVM::GlobalOp global) {
  if (!global || !global.getConstant())
    return std::nullopt;
  Attribute value = global.getValueOrNull();
  if (auto text = dyn_cast_if_present<StringAttr>(value)) {
    auto bytes = std::as_bytes(std::span(text.data(), text.size()));
    return std::vector(bytes.begin(), bytes.end());
  }
  Block *initializer = global.getInitializerBlock();
  bool isZero = initializer ? initializer->getTerminator()
                                      ->getOperand(0)
                                      .getDefiningOp<LLVM::ZeroOp>() != nullptr
                            : value && (isa<LLVM::ZeroAttr>(value) ||
                                        matchPattern(value, m_Zero()));
  if (!isZero)
    return std::nullopt;
  return std::vector<std::byte>(DataLayout().getTypeSize(global.getType()));
}

LogicalResult Guards::replaceAddress(LLVM::AddressOfOp op) {
  StringRef name = op.getGlobalName();
  if (name == "shared_memory")
    return replace(op, calls.execute({Opcode::SharedBase}));
  std::vector<sim::Constant> &constants = program.constants;
  uint32_t index =
      std::ranges::find(constants, name.str(), &sim::Constant::name) -
      constants.begin();
  if (index == constants.size()) {
    auto bytes = contentsOf(source.lookupSymbol<LLVM::GlobalOp>(name));
    if (!bytes)
      return failure();
    constants.push_back({name.str(), std::move(*bytes)});
  }
  return replace(op, calls.execute({Opcode::ConstantBase, index}));
}

Instruction ordered(Opcode opcode, LLVM::AtomicOrdering ordering,
                    bool isVolatile = false) {
  using enum LLVM::AtomicOrdering;
  bool both = ordering == acq_rel || ordering == seq_cst;
  return {.opcode = opcode,
          .strong = isVolatile || ordering != not_atomic,
          .acquires = opcode != Opcode::Store && (both || ordering == acquire),
          .releases = opcode != Opcode::Load && (both || ordering == release)};
}

LogicalResult Guards::guard(Operation *op) {
  using namespace LLVM;
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](LLVM::LoadOp load) {
        return guardAccess(
            load,
            ordered(Opcode::Load, load.getOrdering(), load.getVolatile_()),
            load.getAddrMutable(), load.getType());
      })
      .Case([&](LLVM::StoreOp store) {
        return guardAccess(
            store,
            ordered(Opcode::Store, store.getOrdering(), store.getVolatile_()),
            store.getAddrMutable(), store.getValue().getType());
      })
      .Case([&](AtomicRMWOp atomic) {
        return guardAccess(atomic,
                           ordered(Opcode::Atomic, atomic.getOrdering()),
                           atomic.getPtrMutable(), atomic.getVal().getType());
      })
      .Case([&](AtomicCmpXchgOp atomic) {
        return guardAccess(atomic,
                           ordered(Opcode::Atomic, atomic.getSuccessOrdering()),
                           atomic.getPtrMutable(), atomic.getVal().getType());
      })
      .Case([&](FenceOp fence) {
        if (leavesWarp(fence.getSyncscope()))
          calls.execute(ordered(Opcode::Fence, fence.getOrdering()));
        return replace(op, nullptr);
      })
      .Case([&](AllocaOp alloca) {
        uint32_t bytes = layout.getTypeSize(alloca.getElemType());
        return replace(op, calls.execute({Opcode::Allocate, bytes},
                                         alloca.getArraySize()));
      })
      .Case([&](AddressOfOp address) { return replaceAddress(address); })
      .Case([&](AddrSpaceCastOp cast) {
        auto from = spaceOf(cast.getArg()), to = spaceOf(cast);
        if (!from || (from == Space::Shared) != (to == Space::Shared))
          return failure();
        return replace(op, calls.toWord(cast.getArg()));
      })
      .Case<SDivOp, SRemOp>([&](auto) { return guardDivision(op, true); })
      .Case<UDivOp, URemOp>([&](auto) { return guardDivision(op, false); })
      .Case([&](AssumeOp assume) {
        return replace(op, calls.execute({Opcode::Assume}, assume.getCond()));
      })
      .Case<Trap, DebugTrap, UBSanTrap>(
          [&](auto) { return replace(op, calls.execute({Opcode::Trap})); })
      .Case([&](UnreachableOp) {
        calls.execute({Opcode::Unreachable});
        return success();
      })
      .Case([&](CallIntrinsicOp call) {
        // Those are the ones that are plain arithmetic, on any target.
        return success(llvm::isTriviallyVectorizable(
            llvm::Intrinsic::lookupIntrinsicID(call.getIntrin())));
      })
      .Case([](InlineAsmOp) { return failure(); })
      .Case<LifetimeStartOp, LifetimeEndOp>(
          [&](auto) { return replace(op, nullptr); })
      .Default([&](Operation *) {
        return success(op->hasTrait<OpTrait::IsTerminator>() ||
                       isMemoryEffectFree(op));
      });
}

/// Every cycle has a branch to a block that does not come later.
void countIterations(LLVM::LLVMFuncOp host, MachineCalls &calls) {
  DenseSet<Block *> seen;
  for (Block &block : host.getBody()) {
    seen.insert(&block);
    if (llvm::any_of(block.getSuccessors(),
                     [&](Block *next) { return seen.contains(next); })) {
      calls.moveTo(block.getTerminator());
      calls.execute({Opcode::Iterate});
    }
  }
}

LogicalResult checkParameters(LLVM::LLVMFuncOp kernel, const KernelPlan &plan) {
  if (kernel.getNumArguments() != plan.arguments.size())
    return kernel.emitError("the kernel has ")
           << kernel.getNumArguments() << " parameters, but its plan passes "
           << plan.arguments.size();
  if (kernel.getNumResults() != 0)
    return kernel.emitError("a kernel cannot return a value");
  for (auto [index, type] : llvm::enumerate(kernel.getArgumentTypes())) {
    KernelArgument::Kind kind = plan.arguments[index].kind;
    bool fits = isa<LLVM::LLVMPointerType>(type)
                    ? kind != KernelArgument::Kind::Bits32
                    : type.isIntOrFloat() &&
                          kind != KernelArgument::Kind::TensorMap &&
                          type.getIntOrFloatBitWidth() ==
                              (kind == KernelArgument::Kind::Bits32 ? 32 : 64);
    if (!fits)
      return kernel.emitError("parameter ")
             << index << " has type " << type
             << ", which is not what the plan passes";
  }
  for (StringRef name : {"nvvm.reqntid", "rocdl.reqd_work_group_size"}) {
    auto required = kernel->getAttrOfType<DenseI32ArrayAttr>(name);
    if (required && !required.empty() && required[0] != plan.threads)
      return kernel.emitError("the kernel requires ")
             << required[0] << " threads, but its plan starts " << plan.threads;
  }
  return success();
}

void readAttributes(LLVM::LLVMFuncOp kernel, Program &program) {
  auto integer = [](Attribute attribute) -> int64_t {
    auto value = dyn_cast_if_present<IntegerAttr>(attribute);
    return value ? value.getValue().getLimitedValue(INT32_MAX) : 0;
  };
  auto forEachNamed = [&](StringRef list, auto visit) {
    if (auto entries = kernel->getAttrOfType<ArrayAttr>(list))
      for (Attribute entry : entries)
        if (auto fields = dyn_cast<DictionaryAttr>(entry))
          if (auto name = fields.getAs<StringAttr>("name"))
            visit(name.getValue(), fields);
  };
  forEachNamed("tile.roles", [&](StringRef name, DictionaryAttr fields) {
    program.roles.push_back({name.str(), int(integer(fields.get("warps")))});
  });
  forEachNamed("tile.shared_map", [&](StringRef name, DictionaryAttr fields) {
    program.buffers.push_back({name.str(), integer(fields.get("offset")),
                               integer(fields.get("bytes"))});
  });
  program.blocksPerMultiprocessor = integer(kernel->getAttr("nvvm.minctasm"));
  program.maxRegisters = integer(kernel->getAttr("nvvm.maxnreg"));
}

/// Takes the kernel's body, after a block that loads its arguments.
void adoptBody(LLVM::LLVMFuncOp host, LLVM::LLVMFuncOp kernel,
               MachineCalls &calls) {
  Block *start = &kernel.front();
  host.getBlocks().splice(host.getBlocks().end(), kernel.getBlocks());
  calls.setInsertionPointToEnd(&host.front());
  Value words = host.getArgument(1);
  SmallVector<Value> arguments;
  for (BlockArgument parameter : start->getArguments()) {
    Value address = LLVM::GEPOp::create(
        calls, words.getType(), calls.getI64Type(), words,
        ArrayRef<LLVM::GEPArg>{int32_t(parameter.getArgNumber())});
    arguments.push_back(
        calls.fromWord(LLVM::LoadOp::create(calls, calls.getI64Type(), address),
                       parameter.getType()));
  }
  LLVM::BrOp::create(calls, arguments, start);
}

std::unique_ptr<HardwareOps> opsOf(const Chip &chip, ModuleOp source,
                                   LLVM::LLVMFuncOp host, MachineCalls &calls) {
  if (chip.isAmd())
    return std::make_unique<AmdOps>(chip, source, host, calls);
  return std::make_unique<NvidiaOps>(host, calls);
}

} // namespace

LogicalResult sim::instrument(LLVM::LLVMFuncOp kernel, const KernelPlan &plan,
                              ModuleOp module, StringRef name,
                              Program &program) {
  if (failed(checkParameters(kernel, plan)))
    return failure();
  readAttributes(kernel, program);
  auto source = kernel->getParentOfType<ModuleOp>();
  OwningOpRef<LLVM::LLVMFuncOp> copy(kernel.clone());
  kernel = *copy;
  SmallVector<Operation *> ops;
  for (Block &block : kernel.getBody())
    llvm::append_range(ops, llvm::make_pointer_range(block));

  auto builder = OpBuilder::atBlockEnd(module.getBody());
  Type pointer = builder.getType<LLVM::LLVMPointerType>();
  auto host = LLVM::LLVMFuncOp::create(
      builder, kernel.getLoc(), name,
      LLVM::LLVMFunctionType::get(builder.getType<LLVM::LLVMVoidType>(),
                                  {pointer, pointer}));
  host.addEntryBlock(builder);
  MachineCalls calls(host, program);
  adoptBody(host, kernel, calls);
  countIterations(host, calls);

  Guards guards(source, calls, program);
  std::unique_ptr<HardwareOps> hardware =
      opsOf(program.chip, source, host, calls);
  DominanceInfo dominance;
  CFGLoopInfo loops(dominance.getDomTree(&host.getBody()));
  for (Operation *op : ops) {
    calls.moveTo(op);
    calls.loopDepth = loops.getLoopDepth(op->getBlock());
    HardwareOps::Outcome outcome = hardware->replaceOwn(op);
    if (!outcome && isa<LLVM::LLVMDialect>(op->getDialect()))
      outcome = guards.guard(op);
    if (failed(outcome.value_or(failure())))
      return emitError(op->getLoc(), "the simulator has no model of this '")
             << op->getName() << "' on " << program.chip.name;
  }
  return success();
}
