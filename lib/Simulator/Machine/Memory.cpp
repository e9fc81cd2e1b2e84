#include "Memory.h"

#include "Models.h"
#include "Report.h"

using namespace tile::sim;

namespace {

void requireAligned(const Thread &thread, uint64_t address, uint64_t alignment,
                    auto describePlace) {
  if (address % alignment)
    Report("misaligned access")
        .say(describePlace(), " is not aligned to ", alignment, " bytes")
        .cite(thread)
        .raise();
}

/// Fails unless `earlier` is over when `access` starts.
void requireOrdered(const Thread &thread, const Knowledge &knowledge,
                    const Access &earlier, const Access &access, Space space,
                    auto describePlace) {
  bool isShared = space == Space::Shared;
  auto fail = [&](const char *kind, const char *why) {
    Report(kind)
        .say(describePlace(), why)
        .cite(*thread.grid, earlier)
        .cite(*thread.grid, access)
        .raise();
  };

  if (!knowledge.knows(Order::Before, earlier.agent, earlier.tick)) {
    Engine engine =
        earlier.engine == Engine::Thread ? access.engine : earlier.engine;
    if (!isShared)
      fail("global-memory race",
           " is accessed twice by one item, with nothing to order the two");
    if (engine == Engine::Thread)
      fail("shared-memory race",
           " is accessed by two threads with no barrier between them");
    fail(engine == Engine::Mma ? "MMA in flight" : "copy in flight",
         earlier.engine == Engine::Thread
             ? " is handed over while a thread may still be using it"
             : " is accessed by a thread that has not seen the first "
               "operation complete");
  }

  // A load from global memory has its value before the thread passes a barrier
  // or stores it, so a bulk store that follows cannot overtake it.
  bool changesProxy = !usesAsyncProxy(earlier.engine) &&
                      usesAsyncProxy(access.engine) &&
                      (isShared || earlier.mode != Mode::Read);
  if (changesProxy &&
      !knowledge.knows(isShared ? Order::FencedShared : Order::FencedGlobal,
                       earlier.agent, earlier.tick))
    fail("missing proxy fence", " passes from a thread to the asynchronous "
                                "proxy with no fence.proxy.async between");
}

[[noreturn]] void failOnMBarrier(const Thread &thread, const Access &access,
                                 Block &block, uint32_t chunk) {
  auto barrier = block.mbarriers.lower_bound(chunk * chunkBytes +
                                             (access.bytes & 0xff ? 0 : 8));
  Report("mbarrier overwritten")
      .say(describeShared(*thread.grid, barrier->first),
           " holds an mbarrier, and is accessed as data")
      .cite(*thread.grid, barrier->second.initialization)
      .cite(*thread.grid, access)
      .raise();
}

const Footprint &findArray(const Thread &thread, const Access &access,
                           uint64_t address, uint64_t bytes) {
  const Grid &grid = *thread.grid;
  bool onlyReads =
      access.mode == Mode::Read || thread.instruction->opcode == Opcode::Load;
  const Footprint *readOnly = nullptr;
  for (const Footprint &array : grid.arrays) {
    if (!array.covers(address, bytes))
      continue;
    if (onlyReads || array.use != Footprint::Use::ReadOnly)
      return array;
    readOnly = &array;
  }
  Report report("out of bounds");
  if (readOnly)
    report.say(readOnly->describe(address),
               " is written, but the launch plan has that array as read-only");
  else
    report.say("the ", bytes, " bytes at ", describeGlobal(grid, address),
               " are not all elements of an array");
  report.cite(grid, access).raise();
}

void checkGlobalConflict(const Thread &thread, const Footprint &array,
                         uint64_t chunk, const Access &earlier,
                         const Access &access) {
  const Grid &grid = *thread.grid;
  auto describePlace = [&] {
    return array.describe(
        chunk * chunkBytes +
        std::countr_zero<unsigned>(earlier.bytes & access.bytes));
  };
  uint32_t clusterSize = grid.launch.clusterSize;
  if (earlier.item != access.item ||
      earlier.block / clusterSize != access.block / clusterSize)
    return;
  // A scatter may name an element twice, and either value may win.
  const std::vector<Instruction> &code = grid.program.instructions;
  bool bothStore = earlier.mode == Mode::Write && access.mode == Mode::Write;
  if (bothStore && access.engine == Engine::Thread &&
      code[earlier.instruction].location == code[access.instruction].location)
    return;
  requireOrdered(thread, thread.knowledge, earlier, access, Space::Global,
                 describePlace);
}

std::byte *findLocal(Thread &thread, uint64_t address, uint64_t bytes) {
  for (auto &[allocation, memory] : thread.locals) {
    uint64_t offset = address - reinterpret_cast<uint64_t>(memory.data());
    if (offset < memory.size() && bytes <= memory.size() - offset)
      return memory.data() + offset;
  }
  return nullptr;
}

std::byte *accessShared(Thread &thread, Mode mode, SharedPlace place) {
  auto touch = [&] {
    return touchShared(thread, thread.knowledge, thread.makeAccess(mode), place,
                       thread.instruction->amount);
  };
  if (mode != Mode::Atomic) {
    thread.poll = {};
    noteBanks(thread, place.offset);
    return touch();
  }
  awaitTurn(thread, place);
  std::byte *bytes = touch();
  signal(thread, place);
  return bytes;
}

} // namespace

SharedPlace tile::sim::locateShared(Thread &thread, uint32_t address,
                                    uint64_t bytes, uint64_t alignment) {
  std::vector<Block> &blocks = thread.cluster->blocks;
  uint32_t rank = address >> rankShift;
  if (rank >= blocks.size())
    rank = thread.block->rank;
  Block &block = blocks[rank];
  auto offset = static_cast<int32_t>(address - sharedBase(rank));
  if (offset < 0 || offset + bytes > block.shared.size())
    Report("out of bounds")
        .say("the ", bytes, " bytes at shared offset ", offset,
             " are not all within the block's ", block.shared.size())
        .cite(thread)
        .raise();
  requireAligned(thread, address, alignment,
                 [&] { return describeShared(*thread.grid, offset); });
  if (block.liveThreads == 0)
    Report("early exit")
        .say("block ", block.index, " has exited, and its ",
             describeShared(*thread.grid, offset), " is accessed")
        .cite(thread)
        .raise();
  return {&block, static_cast<uint32_t>(offset)};
}

SharedPlace tile::sim::locateOwnShared(Thread &thread, uint32_t address,
                                       uint64_t bytes, uint64_t alignment) {
  SharedPlace place = locateShared(thread, address, bytes, alignment);
  if (place.block != thread.block)
    failInvalid(thread, "it cannot address the shared memory of block ",
                place.block->index);
  return place;
}

std::byte *tile::sim::touchShared(Thread &thread, const Knowledge &knowledge,
                                  Access access, SharedPlace place,
                                  uint64_t bytes) {
  Block &block = *place.block;
  if (&block != thread.block && access.engine == Engine::Thread)
    block.remoteAccesses[access.agent] = access;
  bool onlyWrites =
      access.mode == Mode::Write || thread.instruction->opcode == Opcode::Store;

  forEachChunk(place.offset, bytes, [&](uint64_t chunk, uint16_t touched) {
    access.bytes = touched;
    History &history = block.history[chunk];
    auto describeBytes = [&](unsigned some) {
      return describeShared(*thread.grid,
                            chunk * chunkBytes + std::countr_zero(some));
    };
    auto isUnwritten = [&] {
      return !onlyWrites && !history.isWritten(touched);
    };
    // If a write is yet to come, the fault is a race with that write.
    if (isUnwritten())
      thread.yieldToAll();
    if (uint16_t clash = block.mbarrierBytes[chunk] & touched) {
      access.bytes = clash;
      failOnMBarrier(thread, access, block, chunk);
    }
    if (isUnwritten())
      Report("unwritten shared memory")
          .say(describeBytes(touched), " is read, and nothing has written it")
          .cite(*thread.grid, access)
          .raise();

    history.forEachConflict(access, [&](const Access &earlier) {
      requireOrdered(thread, knowledge, earlier, access, Space::Shared,
                     [&] { return describeBytes(earlier.bytes & touched); });
    });
    history.record(access);
  });
  return block.shared.data() + place.offset;
}

std::byte *tile::sim::touchGlobal(Thread &thread, Access access,
                                  uint64_t address, uint64_t bytes,
                                  const std::byte *value) {
  Grid &grid = *thread.grid;
  const Footprint &array = findArray(thread, access, address, bytes);
  auto *memory = std::bit_cast<std::byte *>(address);
  if (!grid.watched[&array - grid.arrays.data()])
    return memory;
  grid.items.check(thread, access.mode, array, {memory, bytes}, value);
  forEachChunk(address, bytes, [&](uint64_t chunk, uint16_t touched) {
    access.bytes = touched;
    History &history =
        grid.history[chunk / Grid::chunksPerPage][chunk % Grid::chunksPerPage];
    history.forEachConflict(access, [&](const Access &earlier) {
      checkGlobalConflict(thread, array, chunk, earlier, access);
    });
    history.record(access);
  });
  return memory;
}

std::byte *tile::sim::accessGlobal(Thread &thread, Mode mode, uint64_t address,
                                   uint64_t bytes) {
  requireAligned(thread, address, thread.instruction->alignment,
                 [&] { return describeGlobal(*thread.grid, address); });
  return touchGlobal(thread, thread.makeAccess(mode), address, bytes,
                     thread.vectors[0]);
}

std::byte *tile::sim::accessMemory(Thread &thread, uint64_t address) {
  const Instruction &instruction = *thread.instruction;
  uint64_t bytes = instruction.amount;
  Mode mode = instruction.opcode == Opcode::Load ? Mode::Read : Mode::Write;
  if (instruction.opcode == Opcode::Atomic || instruction.strong)
    mode = Mode::Atomic;
  if (instruction.space == Space::Shared)
    return accessShared(
        thread, mode,
        locateShared(thread, address, bytes, instruction.alignment));

  thread.poll = {};
  // The thread may be spinning until another changes this address.
  if (mode == Mode::Atomic)
    thread.yield();
  if (instruction.space == Space::Generic)
    if (std::byte *local = findLocal(thread, address, bytes))
      return local;
  return accessGlobal(thread, mode, address, bytes);
}
