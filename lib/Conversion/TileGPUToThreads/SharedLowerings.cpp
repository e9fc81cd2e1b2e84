// Ordinary accesses to shared memory, and positions in rings.

#include "tile/Conversion/TileGPUToThreads/Lowerings.h"
#include "tile/Conversion/TileGPUToThreads/Transposition.h"

using namespace mlir;
using namespace tile;
using namespace tile::gpu;
using namespace tile::threads;

static void writeTile(ThreadBuilder &builder, Value tile, Value address,
                      const SharedLayout &layout, bool interleaved) {
  SharedTile buffer(builder, address, layout, tileType(tile).getShape(),
                    getElementTypeOrSelf(tile));
  if (isShared(tile.getType()))
    copyTransposed(SharedTile(builder, tile), buffer, interleaved);
  else
    buffer.write(Fragment::of(builder, tile));
  buffer.zeroPadding();
}

static void lowerToShared(ThreadBuilder &builder, ToSharedOp op) {
  Value address = builder.sharedAddress(builder.i32(offsetsOf(op).front()));
  writeTile(builder, op.getSource(), address, sharedLayoutOf(op),
            op.getInterleaved());
  builder.define(address);
}

static void lowerFromShared(ThreadBuilder &builder, FromSharedOp op) {
  builder.define(SharedTile(builder, op.getSource()).read(layoutOf(op)));
}

static void lowerWrite(ThreadBuilder &builder, WriteOp op) {
  Value address = builder.sharedAddress(op.getOffset());
  if (SharedAttr layout = op.getLayoutAttr())
    return writeTile(builder, op.getValue(), address, layout.getLayout(),
                     op.getInterleaved());
  builder.when(builder.leadsRole(),
               [&] { builder.store(op.getValue(), address); });
}

static void lowerSlot(ThreadBuilder &builder, SlotOp op) {
  Value value = builder.sharedAddress(op.getOffset());
  if (!isTile(op))
    value = builder.load(value, op.getType(), 1);
  if (op.getType().isInteger(32) && !builder.role.solo)
    value = builder.instructions.uniform(builder, value);
  builder.define(value);
}

static void lowerBarrier(ThreadBuilder &builder, BarrierOp) {
  builder.instructions.barrier(builder, builder.role);
}

// A cursor counts round two laps of its ring. It is a word on the stack, which
// LLVM moves to a register.

static void lowerCursor(ThreadBuilder &builder, CursorOp op) {
  Value cursor;
  {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(&builder.kernel.function.front());
    cursor =
        builder.make<LLVM::AllocaOp>(builder.getType<LLVM::LLVMPointerType>(
                                         builder.instructions.stackSpace()),
                                     builder.getI32Type(), builder.i32(1));
  }
  int64_t start = op.getParityAttr().getInt() * op.getType().getDepth();
  builder.store(builder.i32(start), cursor);
  builder.define(cursor);
}

static void lowerAdvance(ThreadBuilder &builder, AdvanceOp op) {
  int64_t depth = op.getCursor().getType().getDepth();
  Value cursor = builder.lowered(op.getCursor());
  Value count = builder.load(cursor, builder.getI32Type(), 1);
  builder.store(builder.remainder(builder.add(count, 1), 2 * depth), cursor);
  builder.define(builder.remainder(count, depth));
  builder.define(builder.divide(count, depth));
}

static void lowerTell(ThreadBuilder &builder, TellOp op) {
  builder.define(
      builder.load(builder.lowered(op.getRing()), builder.getI32Type(), 1));
}

static void lowerSeek(ThreadBuilder &builder, SeekOp op) {
  builder.store(op.getPosition(), builder.lowered(op.getRing()));
}

void threads::addSharedLowerings(Lowerings &lowerings) {
  lowerings.add(lowerToShared);
  lowerings.add(lowerFromShared);
  lowerings.add(lowerWrite);
  lowerings.add(lowerSlot);
  lowerings.add(lowerBarrier);
  lowerings.add(lowerCursor);
  lowerings.add(lowerAdvance);
  lowerings.add(lowerTell);
  lowerings.add(lowerSeek);
}
