// Accesses that some lanes sit out, without a branch. These chips cannot
// predicate one instruction, and a branch around each load would keep the next
// from starting.
//
// A buffer instruction drops a lane whose offset is out of its range, but has
// only 32 bits for that offset. So each access gets a buffer of its own, which
// starts where its row of the tile does. Where lanes are whole strides apart,
// nothing bounds the offset: then addresses have 64 bits, and a lane that is
// out of range reads a constant that holds zeros.

#include "ROCDLLowerings.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace tile;
using namespace tile::gpu;
using namespace tile::threads;
using rocdl::Place;

static constexpr int64_t bufferBytes = INT32_MAX, pastTheBuffer = INT32_MIN;

static Value bufferAt(ThreadBuilder &builder, Value address) {
  constexpr unsigned resourceSpace = 8;
  // The descriptor's last word: plain 32-bit data.
  constexpr int64_t format = 0x27000;
  return builder.make<ROCDL::MakeBufferRsrcOp>(
      builder.getType<LLVM::LLVMPointerType>(resourceSpace), address,
      /*stride=*/builder.constant(0, builder.getI16Type()),
      builder.i64(bufferBytes), builder.i32(format));
}

/// The operands that follow a buffer instruction's data.
static Values bufferOperands(ThreadBuilder &builder, const Place &place) {
  Value offset = place.laneBytes;
  if (place.valid)
    offset = builder.make<arith::SelectOp>(place.valid, offset,
                                           builder.i32(pastTheBuffer));
  return {bufferAt(builder, place.address), offset,
          /*soffset=*/builder.i32(0), /*aux=*/builder.i32(0)};
}

/// What a buffer instruction moves in place of a run of elements.
static Type wordsFor(Value run) {
  auto vector = dyn_cast<VectorType>(run.getType());
  int64_t bytes =
      elementBytes(run.getType()) * (vector ? vector.getNumElements() : 1);
  if (bytes <= 4)
    return IntegerType::get(run.getContext(), 8 * bytes);
  return VectorType::get(bytes / 4, IntegerType::get(run.getContext(), 32));
}

static Value addressOfZeros(ThreadBuilder &builder) {
  constexpr StringLiteral name = "tile.zeros";
  LLVM::GlobalOp neighbour = builder.kernel.sharedMemory;
  auto zeros = SymbolTable::lookupNearestSymbolFrom<LLVM::GlobalOp>(
      neighbour, builder.getStringAttr(name));
  if (!zeros) {
    OpBuilder outside(neighbour);
    int bytes = builder.kernel.target.vectorBytes;
    zeros = LLVM::GlobalOp::create(
        outside, neighbour.getLoc(),
        LLVM::LLVMArrayType::get(outside.getI8Type(), bytes),
        /*isConstant=*/true, LLVM::Linkage::Private, name,
        outside.getStringAttr(std::string(bytes, '\0')), bytes, globalSpace);
  }
  return builder.make<LLVM::AddressOfOp>(zeros);
}

Value rocdl::loadOr(ThreadBuilder &builder, const Place &place, Value fill,
                    int64_t count) {
  Value fills = builder.gather(Values(count, fill)), run;
  if (place.laneBytes) {
    run = builder.createOrFold<LLVM::BitcastOp>(
        fills.getType(), builder.make<ROCDL::RawPtrBufferLoadOp>(
                             wordsFor(fills), bufferOperands(builder, place)));
  } else {
    Value address = place.address;
    if (place.valid)
      address = builder.make<LLVM::SelectOp>(place.valid, address,
                                             addressOfZeros(builder));
    run = builder.load(address, fill.getType(), count);
  }
  if (!place.valid || matchPattern(fill, m_Zero()) ||
      matchPattern(fill, m_PosZeroFloat()))
    return run;
  return builder.make<LLVM::SelectOp>(place.valid, run, fills);
}

void rocdl::storeToBuffer(ThreadBuilder &builder, const Place &place,
                          Value run) {
  Values operands = {builder.createOrFold<LLVM::BitcastOp>(wordsFor(run), run)};
  operands.append(bufferOperands(builder, place));
  builder.make<ROCDL::RawPtrBufferStoreOp>(TypeRange(), operands);
}
