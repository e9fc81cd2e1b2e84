#include "NvidiaOps.h"

#include "tile/Dialect/Tile/IR/CudaCalls.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::NVVM;
using namespace tile;
using namespace tile::sim;

static bool isGeneric(Value pointer) {
  return cast<LLVM::LLVMPointerType>(pointer.getType()).getAddressSpace() == 0;
}

static Element elementOf(Type format) {
  if (format.isInteger())
    return format.isSignedInteger() ? Element::I8 : Element::U8;
  return TypeSwitch<Type, Element>(format)
      .Case([](Float16Type) { return Element::F16; })
      .Case([](BFloat16Type) { return Element::BF16; })
      .Case([](Float8E4M3FNType) { return Element::E4M3; })
      .Case([](Float8E5M2Type) { return Element::E5M2; })
      .Default(Element::TF32);
}

Value NvidiaOps::orElse(Value operand, uint64_t otherwise) {
  return operand ? operand : calls.word(otherwise);
}

NvidiaOps::Outcome NvidiaOps::replaceEnvironmentOp(Operation *op) {
  auto read = [&](Opcode opcode) {
    return [=, this](Operation *) { return replace(op, {opcode}); };
  };
  return Family(op)
      .Case<ThreadIdXOp>(read(Opcode::ThreadIndex))
      .Case<BlockIdXOp>(read(Opcode::BlockIndex))
      .Case<BlockDimXOp>(read(Opcode::BlockSize))
      .Case<GridDimXOp>(read(Opcode::GridSize))
      .Case<ClusterId, BlockInClusterIdXOp>(read(Opcode::ClusterRank))
      .Case<ClusterDim, ClusterDimBlocksXOp>(read(Opcode::ClusterSize))
      .Case<ClusterIdXOp>(read(Opcode::ClusterIndex))
      .Case<ClusterDimXOp>(read(Opcode::ClusterCount))
      .Case([&](MapaOp) {
        return isGeneric(op->getOperand(0))
                   ? failure()
                   : replace(op, {Opcode::MapToPeer}, op->getOperands());
      })
      .Case([&](ptx::FailOp fail) {
        calls.say(Opcode::Fail, fail.getMessage());
        return replaceWith(op, {});
      })
      .Case([&](ptx::PrintOp print) {
        if (print.getValues().size() > mostPrintedValues)
          return failure();
        calls.say(Opcode::Print, print.getText(), print.getValues());
        return replaceWith(op, {});
      })
      .Default(std::nullopt);
}

static Opcode opcodeOf(ShflKind kind) {
  switch (kind) {
  case ShflKind::bfly:
    return Opcode::ShuffleXor;
  case ShflKind::up:
    return Opcode::ShuffleUp;
  case ShflKind::down:
    return Opcode::ShuffleDown;
  case ShflKind::idx:
    return Opcode::ShuffleIndex;
  }
  llvm_unreachable("not a kind of shuffle");
}

template <typename Op>
static std::optional<Instruction> matrixMove(Op op, Opcode opcode,
                                             uint32_t count) {
  if (op.getShape().getM() != 8 || op.getShape().getN() != 8 ||
      op.getEltType() != LdStMatrixEltType::B16)
    return std::nullopt;
  return Instruction{.opcode = opcode,
                     .amount = count,
                     .transposed = op.getLayout() == MMALayout::col};
}

NvidiaOps::Outcome NvidiaOps::replaceWarpOp(Operation *op) {
  return Family(op)
      .Case([&](SyncWarpOp) {
        return replace(op, {Opcode::SyncWarp}, op->getOperands());
      })
      .Case([&](ElectSyncOp elect) {
        return replace(op, {Opcode::Elect},
                       orElse(elect.getMembermask(), UINT32_MAX));
      })
      .Case([&](ShflOp shuffle) {
        if (shuffle.getReturnValueAndIsValid())
          return failure();
        return replace(op, {opcodeOf(shuffle.getKind())}, op->getOperands());
      })
      .Case([&](StMatrixOp store) {
        auto move =
            matrixMove(store, Opcode::StoreMatrix, store.getSources().size());
        return move ? replace(op, *move, op->getOperands()) : failure();
      })
      .Case([&](LdMatrixOp load) {
        auto move = matrixMove(load, Opcode::LoadMatrix, load.getNum());
        if (!move || move->amount == 1)
          return move ? replace(op, *move, load.getPtr()) : failure();
        return replaceFields(op, *move, load.getPtr());
      })
      .Case([&](ptx::MmaOp mma) {
        calls.execute({.opcode = Opcode::MmaSync,
                       .a = elementOf(mma.getElementOfA()),
                       .b = elementOf(mma.getElementOfB())},
                      op->getOperands());
        SmallVector<Value> sums;
        for (OpResult sum : op->getResults())
          sums.push_back(calls.fromWord(calls.result(sum.getResultNumber()),
                                        sum.getType()));
        return replaceWith(op, sums);
      })
      .Default(std::nullopt);
}

NvidiaOps::Outcome NvidiaOps::replaceBarrier(Operation *op) {
  return Family(op)
      .Case([&](Barrier0Op) {
        return replace(op, {Opcode::BarrierSync},
                       {calls.word(0), calls.word(wholeBlock)});
      })
      .Case([&](BarrierOp barrier) {
        if (barrier.getReductionOp())
          return failure();
        return replace(op, {Opcode::BarrierSync},
                       {orElse(barrier.getBarrierId(), 0),
                        orElse(barrier.getNumberOfThreads(), wholeBlock)});
      })
      .Case([&](BarrierArriveOp barrier) {
        return replace(
            op, {Opcode::BarrierArrive},
            {orElse(barrier.getBarrierId(), 0), barrier.getNumberOfThreads()});
      })
      .Case<ClusterArriveOp, ClusterArriveRelaxedOp>([&](Operation *) {
        return replace(op, {.opcode = Opcode::ClusterArrive,
                            .relaxed = isa<ClusterArriveRelaxedOp>(op)});
      })
      .Case([&](ClusterWaitOp) { return replace(op, {Opcode::ClusterWait}); })
      .Case([&](SetMaxRegisterOp set) {
        bool grows = set.getAction() == SetMaxRegisterAction::increase;
        return replace(
            op, {grows ? Opcode::GrowRegisters : Opcode::ReleaseRegisters,
                 set.getRegCount()});
      })
      .Case([&](FenceProxyOp fence) {
        ProxyKind kind = fence.getKind();
        if (kind == ProxyKind::async)
          calls.execute({Opcode::FenceProxyGlobal});
        if (kind == ProxyKind::async || kind == ProxyKind::async_shared)
          return replace(op, {Opcode::FenceProxyShared});
        if (kind == ProxyKind::async_global)
          return replace(op, {Opcode::FenceProxyGlobal});
        return failure();
      })
      // Memory is sequentially consistent here, and launches do not overlap.
      .Case<MembarOp, GriddepcontrolOp>(
          [&](Operation *) { return replaceWith(op, {}); })
      .Default(std::nullopt);
}

NvidiaOps::Outcome NvidiaOps::replaceMBarrier(Operation *op) {
  auto replaceIf = [&](bool modelled, Opcode opcode, ValueRange operands) {
    if (!modelled || !op->use_empty() || isGeneric(operands.front()))
      return failure();
    return replace(op, {opcode}, operands);
  };
  return Family(op)
      .Case([&](MBarrierInitOp init) {
        return replaceIf(!init.getPredicate(), Opcode::MBarrierInit,
                         op->getOperands());
      })
      .Case([&](MBarrierInvalOp) {
        return replaceIf(true, Opcode::MBarrierInvalidate, op->getOperands());
      })
      .Case([&](MBarrierArriveOp arrive) {
        return replaceIf(
            !arrive.getRelaxed(), Opcode::MBarrierArrive,
            {arrive.getAddr(), orElse(arrive.getCount(), 1), calls.word(0)});
      })
      .Case([&](MBarrierArriveExpectTxOp arrive) {
        return replaceIf(
            !arrive.getRelaxed() && !arrive.getPredicate(),
            Opcode::MBarrierArrive,
            {arrive.getAddr(), calls.word(1), arrive.getTxcount()});
      })
      .Case([&](ptx::MBarrierWaitOp) {
        return replace(op, {Opcode::MBarrierWait}, op->getOperands());
      })
      .Case([&](FenceMbarrierInitOp) {
        return replace(op, {Opcode::FenceMBarrierInit});
      })
      .Default(std::nullopt);
}

NvidiaOps::Outcome NvidiaOps::replaceAsyncCopy(Operation *op) {
  return Family(op)
      .Case([&](ptx::CpAsyncOp copy) {
        return replace(op, {Opcode::AsyncCopy, copy.getBytes()},
                       op->getOperands());
      })
      .Case([&](CpAsyncCommitGroupOp) {
        return replace(op, {Opcode::AsyncCommit});
      })
      .Case([&](CpAsyncWaitGroupOp wait) {
        return replace(op, {Opcode::AsyncWait, wait.getN()});
      })
      .Case([&](CpAsyncMBarrierArriveOp arrive) {
        if (arrive.getNoinc() || isGeneric(arrive.getAddr()))
          return failure();
        return replace(op, {Opcode::AsyncArrive}, arrive.getAddr());
      })
      .Default(std::nullopt);
}

NvidiaOps::Outcome NvidiaOps::replaceBulkCopy(Operation *op) {
  auto replaceCopy = [&](auto copy, Opcode opcode, Value buffer,
                         ValueRange further = {}) {
    SmallVector<Value> operands{copy.getTmaDescriptor(), buffer};
    llvm::append_range(operands, copy.getCoordinates());
    llvm::append_range(operands, further);
    return replace(op, {opcode, uint32_t(copy.getCoordinates().size())},
                   operands);
  };
  return Family(op)
      .Case([&](CpAsyncBulkTensorGlobalToSharedClusterOp load) {
        if (load.getPredicate() || load.getMode() != TMALoadMode::TILE)
          return failure();
        return replaceCopy(
            load, Opcode::BulkLoad, load.getDstMem(),
            {load.getMbar(), orElse(load.getMulticastMask(), noMulticast)});
      })
      .Case([&](CpAsyncBulkTensorSharedCTAToGlobalOp store) {
        if (store.getPredicate() || store.getMode() != TMAStoreMode::TILE)
          return failure();
        return replaceCopy(store, Opcode::BulkStore, store.getSrcMem());
      })
      .Case([&](CpAsyncBulkTensorReduceOp reduce) {
        if (reduce.getRedKind() != TMAReduxKind::ADD ||
            reduce.getMode() != TMAStoreMode::TILE)
          return failure();
        return replaceCopy(reduce, Opcode::BulkAdd, reduce.getSrcMem());
      })
      .Case([&](CpAsyncBulkCommitGroupOp) {
        return replace(op, {Opcode::BulkCommit});
      })
      .Case([&](CpAsyncBulkWaitGroupOp wait) {
        return replace(
            op, {wait.getRead() ? Opcode::BulkWaitRead : Opcode::BulkWait,
                 wait.getGroup()});
      })
      .Case([&](CpAsyncBulkPrefetchOp prefetch) {
        // It must stay within one array, as loads of its two ends must.
        constexpr uint32_t unit = 16;
        Value first = prefetch.getSrcMem();
        auto offset = [&](Value address, LLVM::GEPArg bytes) -> Value {
          return LLVM::GEPOp::create(calls, first.getType(), calls.getI8Type(),
                                     address, bytes);
        };
        for (Value address :
             {first, offset(offset(first, prefetch.getSize()), -int{unit})}) {
          Instruction load{.opcode = Opcode::Load, .amount = unit};
          load.space = Space::Global;
          load.alignment = unit;
          calls.execute(load, address);
        }
        return replaceWith(op, {});
      })
      .Case<PrefetchOp, CpAsyncBulkTensorPrefetchOp>(
          [&](Operation *) { return replaceWith(op, {}); })
      .Default(std::nullopt);
}

LogicalResult NvidiaOps::replace(ptx::WgmmaOp op) {
  // In a chain of wgmmas, the accumulators can stay in the port.
  bool chained = llvm::equal(op.getAccumulators(), inPort) &&
                 inPort.front().getParentBlock() == op->getBlock();
  if (!chained)
    for (auto [index, value] : llvm::enumerate(op.getAccumulators()))
      LLVM::StoreOp::create(calls, value, calls.accumulatorAddress(index));

  auto [accumulatorStamp, stampOfA] = stamps.operandsOf(op);
  SmallVector<Value> operands{op.getAccumulate(), accumulatorStamp, stampOfA,
                              op.getB()};
  llvm::append_range(operands, op.getA());
  Value stamp = calls.execute(
      {.opcode = Opcode::Wgmma,
       .amount = 2 * op.getNumResults(),
       .transposed = op.getTransposeA(),
       .transposedB = op.getTransposeB(),
       .registerA = op.getA().size() > 1,
       .a = elementOf(op.getElement()),
       .b = elementOf(op.getElementOfB().value_or(op.getElement()))},
      operands);
  LLVM::StoreOp::create(calls, stamp, stamps.resultOf(op));

  inPort.clear();
  for (unsigned index = 0; index < op.getNumResults(); ++index)
    inPort.push_back(LLVM::LoadOp::create(calls, op.getResult(index).getType(),
                                          calls.accumulatorAddress(index)));
  return replaceWith(op, inPort);
}

NvidiaOps::Outcome NvidiaOps::replaceWgmma(Operation *op) {
  return Family(op)
      .Case([&](ptx::WgmmaOp wgmma) { return replace(wgmma); })
      .Case([&](ptx::BlockBoundaryOp) { return replaceWith(op, {}); })
      .Case([&](ptx::PinOp) { return replaceWith(op, op->getOperands()); })
      .Case([&](WgmmaFenceAlignedOp) {
        return replace(op, {Opcode::WgmmaFence});
      })
      .Case([&](WgmmaGroupSyncAlignedOp) {
        return replace(op, {Opcode::WgmmaCommit});
      })
      .Case([&](WgmmaWaitGroupSyncOp wait) {
        return replace(op, {Opcode::WgmmaWait, uint32_t(wait.getGroup())});
      })
      .Default(std::nullopt);
}

LogicalResult NvidiaOps::replace(ptx::ApproxOp op) {
  auto opcode = llvm::StringSwitch<std::optional<Opcode>>(op.getFunction())
                    .Case("ex2", Opcode::Exp2)
                    .Case("lg2", Opcode::Log2)
                    .Case("rcp", Opcode::Reciprocal)
                    .Case("rsqrt", Opcode::ReciprocalRoot)
                    .Case("tanh", Opcode::Tanh)
                    .Default(std::nullopt);
  return opcode ? replace(op, {*opcode}, op.getSource()) : failure();
}

NvidiaOps::Outcome NvidiaOps::replaceConversion(Operation *op) {
  auto replaceIf = [&](bool modelled, Opcode opcode, Type format) {
    if (!modelled || !isa<Float8E4M3FNType, Float8E5M2Type>(format))
      return failure();
    return replace(op, {.opcode = opcode, .a = elementOf(format)},
                   op->getOperands());
  };
  return Family(op)
      .Case([&](ConvertF32x2ToF8x2Op cvt) {
        return replaceIf(!cvt.getRelu(), Opcode::NarrowToFloat8,
                         cvt.getDstTy());
      })
      .Case([&](ConvertF8x2ToF16x2Op cvt) {
        return replaceIf(!cvt.getRelu(), Opcode::WidenFloat8, cvt.getSrcType());
      })
      .Default(std::nullopt);
}

NvidiaOps::Outcome NvidiaOps::replaceOwn(Operation *op) {
  if (auto approximation = dyn_cast<ptx::ApproxOp>(op))
    return replace(approximation);
  if (auto call = dyn_cast<ptx::CudaCallOp>(op))
    return replace(op, {Opcode::CudaCall, calls.numberOf(calleeOf(call))},
                   call.getArguments());
  for (auto family :
       {&NvidiaOps::replaceEnvironmentOp, &NvidiaOps::replaceWarpOp,
        &NvidiaOps::replaceBarrier, &NvidiaOps::replaceMBarrier,
        &NvidiaOps::replaceAsyncCopy, &NvidiaOps::replaceBulkCopy,
        &NvidiaOps::replaceWgmma, &NvidiaOps::replaceConversion})
    if (Outcome outcome = (this->*family)(op))
      return outcome;
  return std::nullopt;
}
