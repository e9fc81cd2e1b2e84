// The operations of MemoryOps.td.

#include "Semantics.h"
#include "Watch.h"

#include "tile/Dialect/Tile/IR/Kernel.h"

#include <atomic>
#include <cstring>

using namespace mlir;
using namespace tile;
using namespace tile::interpreter;

namespace {
/// An array's elements, by their offset from element (0, ..., 0), for the
/// length of one access.
class Memory {
public:
  Memory(Operation *access, Frame &frame, Format format)
      : base(frame.array(accessedArray(access)).data), format(format),
        watch(access, frame) {}

  Element read(int64_t offset) {
    if (watch.isWatched())
      watch.load(offset);
    return withAddress(offset, [&](auto *address) {
      std::remove_pointer_t<decltype(address)> bits;
      std::memcpy(&bits, address, sizeof bits);
      return decode(bits);
    });
  }

  void write(int64_t offset, Element element) {
    if (watch.isWatched())
      return watch.store(offset, format.encode(element));
    withAddress(offset, [&]<typename Bits>(Bits *address) {
      auto bits = static_cast<Bits>(format.encode(element));
      std::memcpy(address, &bits, sizeof bits);
    });
  }

  /// Atomically replaces an element, and returns the old one.
  Element update(int64_t offset, function_ref<Element(Element)> change) {
    if (!watch.isWatched())
      return replace(offset, change);
    Element old = {};
    watch.update(offset, [&] { old = replace(offset, change); });
    return old;
  }

  void release() {
    if (watch.isWatched())
      watch.item().release();
  }
  void acquire() {
    if (watch.isWatched())
      watch.item().acquire();
  }

  /// Completes the access, which fails if it races with another item's.
  LogicalResult finish() { return watch.finish(); }

private:
  Element replace(int64_t offset, function_ref<Element(Element)> change) const {
    return withAddress(offset, [&]<typename Bits>(Bits *address) {
      std::atomic_ref<Bits> cell(*address);
      Bits old = cell.load();
      while (!cell.compare_exchange_weak(
          old, format.encode(format.narrow(change(decode(old))))))
        ;
      return decode(old);
    });
  }

  Element decode(uint64_t bits) const {
    return format.decode(format.width() == 1 ? bits != 0 : bits);
  }

  template <typename Function>
  std::invoke_result_t<Function, uint8_t *>
  withAddress(int64_t offset, Function function) const {
    switch (format.bytes()) {
    case 1:
      return function(static_cast<uint8_t *>(base) + offset);
    case 2:
      return function(static_cast<uint16_t *>(base) + offset);
    case 4:
      return function(static_cast<uint32_t *>(base) + offset);
    default:
      return function(static_cast<uint64_t *>(base) + offset);
    }
  }

  void *base;
  Format format;
  WatchedAccess watch;
};

/// The part of a window's axis that is in range.
struct Stretch {
  int64_t count;
  /// From one element to the next, in the tile and in the array.
  int64_t indexStep, stride;
};
} // namespace

/// Takes the index of a tile's element, and the offset of the array's.
using Visitor = function_ref<void(int64_t index, int64_t offset)>;

static void visitBox(ArrayRef<Stretch> axes, int64_t index, int64_t offset,
                     Visitor visit) {
  if (axes.empty())
    return visit(index, offset);
  const Stretch &axis = axes.front();
  for (int64_t i = 0; i < axis.count; ++i)
    visitBox(axes.drop_front(), index + i * axis.indexStep,
             offset + i * axis.stride, visit);
}

/// Visits the positions of a window that lie in the array and before the stops.
/// It goes through memory upwards, so that neighbours come one after another.
template <typename Op>
  requires llvm::is_one_of<Op, LoadOp, StoreOp>::value
static void visitInRange(Op op, int64_t elements, Frame &frame, Visitor visit) {
  const ArrayView &array = frame.array(op.getArray());
  SmallVector<Stretch> axes;
  int64_t index = 0, offset = 0, indexStep = elements;
  for (auto [axis, extent, stride] :
       llvm::zip_equal(op.getWindow(), array.shape, array.strides)) {
    int64_t size = axis.isSpan() ? axis.size : 1;
    int64_t origin = frame.integer(axis.origin);
    int64_t limit =
        axis.isSpan() ? std::min(extent, frame.integer(axis.stop)) : extent;
    auto relative = [&](__int128 position) {
      return static_cast<int64_t>(
          std::clamp<__int128>(position - origin, 0, size));
    };
    int64_t first = relative(0), end = relative(limit);
    if (first >= end)
      return;
    indexStep /= size;
    int64_t lowest = stride < 0 ? end - 1 : first;
    index += lowest * indexStep;
    offset += (origin + lowest) * stride;
    if (end - first > 1)
      axes.push_back(
          {end - first, stride < 0 ? -indexStep : indexStep, std::abs(stride)});
  }
  llvm::sort(axes, [](const Stretch &a, const Stretch &b) {
    return a.stride > b.stride;
  });
  visitBox(axes, index, offset, visit);
}

/// Visits the `count` computed positions that lie in the array.
template <typename Op>
  requires llvm::is_one_of<Op, GatherOp, ScatterOp, AtomicOp>::value
static void visitInRange(Op op, int64_t count, Frame &frame, Visitor visit) {
  const ArrayView &array = frame.array(op.getArray());
  SmallVector<const Tile *> indices;
  for (Value index : op.getIndices())
    indices.push_back(&frame.tile(index));
  for (int64_t i = 0; i < count; ++i) {
    int64_t offset = 0;
    size_t axis = 0;
    for (; axis < indices.size(); ++axis) {
      const Tile &index = *indices[axis];
      int64_t position = index[index.size() == 1 ? 0 : i].integer;
      if (position < 0 || position >= array.shape[axis])
        break;
      offset += position * array.strides[axis];
    }
    if (axis == indices.size())
      visit(i, offset);
  }
}

template <typename Op>
static LogicalResult runRead(Op op, Frame &frame) {
  Memory memory(op, frame, Format(op.getType()));
  const Tile *mask = op.getMask() ? &frame.tile(op.getMask()) : nullptr;
  Tile result(op.getType(),
              op.getFill() ? frame.tile(op.getFill())[0] : Element{});
  visitInRange(op, result.size(), frame, [&](int64_t index, int64_t offset) {
    if (!mask || (*mask)[index].integer)
      result[index] = memory.read(offset);
  });
  frame[op] = std::move(result);
  return memory.finish();
}

template <typename Op>
static LogicalResult runWrite(Op op, Frame &frame) {
  Format format(op.getValue().getType());
  Memory memory(op, frame, format);
  const Tile *mask = op.getMask() ? &frame.tile(op.getMask()) : nullptr;
  const Tile &value = frame.tile(op.getValue());
  std::optional<Combiner> combiner = op.getCombiner();
  visitInRange(op, value.size(), frame, [&](int64_t index, int64_t offset) {
    if (mask && !(*mask)[index].integer)
      return;
    if (!combiner)
      return memory.write(offset, value[index]);
    memory.update(offset, [&](Element old) {
      return combine(*combiner, format, old, value[index]);
    });
  });
  return memory.finish();
}

/// Every update is sequentially consistent, which satisfies any order.
static LogicalResult runAtomic(AtomicOp op, Frame &frame) {
  Format format(op.getType());
  Memory memory(op, frame, format);
  auto optional = [&](Value tile) {
    return tile ? &frame.tile(tile) : nullptr;
  };
  const Tile *mask = optional(op.getMask());
  const Tile *expected = optional(op.getExpected());
  const Tile &value = frame.tile(op.getValue());
  std::optional<Combiner> combiner = op.getCombiner();
  Tile result(op.getType(), Element{});
  if (op.getRelease())
    memory.release();
  visitInRange(op, value.size(), frame, [&](int64_t index, int64_t offset) {
    if (mask && !(*mask)[index].integer)
      return;
    result[index] = memory.update(offset, [&](Element old) {
      if (combiner)
        return combine(*combiner, format, old, value[index]);
      bool differs =
          expected && format.encode(old) != format.encode((*expected)[index]);
      return differs ? old : value[index];
    });
  });
  if (op.getAcquire())
    memory.acquire();
  frame[op] = std::move(result);
  return memory.finish();
}

static LogicalResult runTicket(TicketOp op, Frame &frame) {
  const ArrayView &counter = frame.array(op.getCounter());
  if (llvm::is_contained(counter.shape, 0))
    return frame.fail(op, "the counter has no elements");
  uint64_t last = frame.integer(op.getLast());
  Memory memory(op, frame, Format(op.getType()));
  frame[op] = memory.update(0, [&](Element old) {
    return Element{.integer =
                       uint64_t(old.integer) >= last ? 0 : old.integer + 1};
  });
  return memory.finish();
}

void interpreter::defineMemory(Semantics &semantics) {
  semantics.define<LoadOp>(runRead<LoadOp>);
  semantics.define<GatherOp>(runRead<GatherOp>);
  semantics.define<StoreOp>(runWrite<StoreOp>);
  semantics.define<ScatterOp>(runWrite<ScatterOp>);
  semantics.define<AtomicOp>(runAtomic);
  semantics.define<TicketOp>(runTicket);
}
