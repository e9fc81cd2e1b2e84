// The tensor memory accelerator. The bytes move when a copy is issued; that it
// takes time shows only in who may touch them (see Clock.h).
#include "../Halves.h"
#include "../Report.h"
#include "Models.h"

#include <cstring>

using namespace tile;
using namespace tile::sim;

namespace {

/// Copies move, clip and swizzle in units of this many bytes.
constexpr int64_t unitBytes = 16;

/// The part of a tensor that the current instruction copies.
class Box {
public:
  explicit Box(Thread &thread);

  /// Calls `visit(offset, address, inside)` for each unit, with its offset in
  /// shared memory, its global address and how many of its bytes are in the
  /// tensor.
  template <typename Visit>
  void forEachUnit(uint32_t buffer, Visit visit) const;

  int64_t bytes() const { return rows * rowBytes; }

  const ResolvedTensorMap &map;
  std::array<int64_t, ResolvedTensorMap::maxRank> origin{};
  int64_t elementBytes, rowBytes, rows = 1;
};

const ResolvedTensorMap &findMap(const Thread &thread) {
  for (const ResolvedTensorMap &map : thread.grid->launch.tensorMaps)
    if (reinterpret_cast<uint64_t>(&map) == thread.operands[0])
      return map;
  failInvalid(thread, "its descriptor is not a tensor map of the kernel");
}

Box::Box(Thread &thread)
    : map(findMap(thread)), elementBytes(bytesOf(map.dtype)),
      rowBytes(map.box[0] * elementBytes) {
  if (static_cast<int>(thread.instruction->amount) != map.rank)
    failInvalid(thread, "it has ", thread.instruction->amount,
                " coordinates for a tensor map of rank ", map.rank);
  for (int axis = 0; axis < map.rank; ++axis) {
    origin[axis] = static_cast<int32_t>(thread.operands[2 + axis]);
    if (origin[axis] < 0 && thread.instruction->opcode != Opcode::BulkLoad)
      failInvalid(thread, "a store cannot start at coordinate ", origin[axis]);
    if (axis > 0)
      rows *= map.box[axis];
  }
  if (rowBytes < map.swizzleBytes)
    failInvalid(thread, "a box that is narrower than its swizzle has no model");
  if (origin[0] * elementBytes % unitBytes)
    Report("misaligned access")
        .say("the box starts at byte ", origin[0] * elementBytes,
             " of a row, which is not a multiple of 16")
        .cite(thread)
        .raise();
}

template <typename Visit>
void Box::forEachUnit(uint32_t buffer, Visit visit) const {
  int64_t extentBytes = static_cast<int64_t>(map.extents[0]) * elementBytes;
  for (int64_t row = 0; row < rows; ++row) {
    auto address = reinterpret_cast<uint64_t>(map.base);
    bool rowInside = true;
    for (int64_t axis = 1, rest = row; axis < map.rank; ++axis) {
      uint64_t position = origin[axis] + rest % map.box[axis];
      rest /= map.box[axis];
      rowInside &= position < map.extents[axis];
      address += position * map.strideBytes[axis];
    }
    for (int64_t column = 0; column < rowBytes; column += unitBytes) {
      int64_t start = origin[0] * elementBytes + column;
      int64_t inside = rowInside && start >= 0 ? extentBytes - start : 0;
      visit(swizzle(buffer + row * rowBytes + column, map.swizzleBytes),
            address + start, std::clamp<int64_t>(inside, 0, unitBytes));
    }
  }
}

constexpr uint64_t bufferAlignment = 128;

void loadInto(Thread &thread, const Box &box, uint32_t bufferAddress,
              uint32_t barrierAddress) {
  SharedPlace buffer =
      locateShared(thread, bufferAddress, box.bytes(), bufferAlignment);
  SharedPlace barrier = locateShared(thread, barrierAddress, 8, 8);
  if (barrier.block != buffer.block)
    failInvalid(thread, "its buffer and its mbarrier are in different blocks");
  Access write = beginCopy(thread, barrier), read = write;
  read.mode = Mode::Read;
  box.forEachUnit(
      buffer.offset, [&](uint32_t offset, uint64_t address, int64_t inside) {
        std::byte *unit = touchShared(thread, thread.knowledge, write,
                                      {buffer.block, offset}, unitBytes);
        std::memset(unit, 0, unitBytes);
        if (inside)
          std::memcpy(unit, touchGlobal(thread, read, address, inside), inside);
      });
  completeCopy(thread, barrier, box.bytes());
}

template <typename T, typename Add = std::plus<T>>
void addUnit(std::byte *into, const std::byte *from, Add add = {}) {
  std::array<T, unitBytes / sizeof(T)> sums, terms;
  std::memcpy(sums.data(), into, unitBytes);
  std::memcpy(terms.data(), from, unitBytes);
  std::ranges::transform(sums, terms, sums.begin(), add);
  std::memcpy(into, sums.data(), unitBytes);
}

void addUnit(const Thread &thread, DType dtype, std::byte *into,
             const std::byte *from) {
  switch (dtype) {
  case DType::Int32:
  case DType::UInt32:
    return addUnit<uint32_t>(into, from);
  case DType::UInt64:
    return addUnit<uint64_t>(into, from);
  case DType::Float32:
    return addUnit<float>(into, from);
  case DType::Float16:
    return addUnit<uint16_t>(into, from, [](uint16_t a, uint16_t b) {
      return roundToHalf(widenHalf(a) + widenHalf(b));
    });
  case DType::BFloat16:
    return addUnit<uint16_t>(into, from, [](uint16_t a, uint16_t b) {
      return roundToBrainFloat(widenBrainFloat(a) + widenBrainFloat(b));
    });
  default:
    failInvalid(thread, "it cannot add elements of type ", nameOf(dtype));
  }
}

Thread::BulkStores &bulkStoresOf(Thread &thread) {
  if (!thread.bulkStores)
    thread.bulkStores = {.reader = addAgent(thread),
                         .writer = addAgent(thread)};
  return *thread.bulkStores;
}

} // namespace

void sim::bulkLoad(Thread &thread) {
  Box box(thread);
  uint32_t buffer = thread.operands[1];
  uint32_t barrier = thread.operands[2 + box.map.rank];
  uint64_t receivers = thread.operands[3 + box.map.rank];
  if (receivers == noMulticast)
    return loadInto(thread, box, buffer, barrier);

  size_t blocks = thread.cluster->blocks.size();
  if (!receivers || receivers >> blocks)
    failInvalid(thread, "the multicast mask ", receivers,
                " does not suit a cluster of ", blocks);
  for (uint32_t rank = 0; rank < blocks; ++rank)
    if (receivers >> rank & 1)
      loadInto(thread, box, inPeer(buffer, rank), inPeer(barrier, rank));
}

void sim::bulkStore(Thread &thread) {
  Box box(thread);
  SharedPlace buffer =
      locateOwnShared(thread, thread.operands[1], box.bytes(), bufferAlignment);
  bool adds = thread.instruction->opcode == Opcode::BulkAdd;
  Thread::BulkStores &stores = bulkStoresOf(thread);
  Access read =
      thread.makeAccess(Mode::Read, Engine::Copy, stores.reader, stores.open());
  Access write = thread.makeAccess(adds ? Mode::Atomic : Mode::Write,
                                   Engine::Copy, stores.writer, stores.open());
  stores.lastRead = read;
  box.forEachUnit(
      buffer.offset, [&](uint32_t offset, uint64_t address, int64_t inside) {
        // The hardware writes the whole of a unit that is partly inside.
        if (!inside)
          return;
        const std::byte *from = touchShared(thread, thread.knowledge, read,
                                            {buffer.block, offset}, unitBytes);
        std::byte *into = touchGlobal(thread, write, address, unitBytes, from);
        if (adds)
          addUnit(thread, box.map.dtype, into, from);
        else
          std::memcpy(into, from, unitBytes);
      });
}

void sim::commitBulkStores(Thread &thread) {
  // Empty groups before the first store would change no wait.
  if (thread.bulkStores)
    ++thread.bulkStores->committed;
}

void sim::waitForBulkStores(Thread &thread) {
  if (!thread.bulkStores)
    return;
  Tick done = thread.bulkStores->allBut(thread.instruction->amount);
  auto learn = [&](Agent agent) {
    thread.knowledge.acquire(clockOf(agent, done), thread.grid->joins);
  };
  learn(thread.bulkStores->reader);
  if (thread.instruction->opcode == Opcode::BulkWait)
    learn(thread.bulkStores->writer);
}
