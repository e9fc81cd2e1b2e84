// The state of the simulated chip: a grid of clusters of blocks of warps of
// threads. Each thread is a fiber that runs until it has to wait.
#pragma once

#include "Clock.h"
#include "Fiber.h"
#include "History.h"
#include "Items.h"
#include "Program.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <map>
#include <optional>
#include <unordered_map>

namespace tile::sim {

struct Block;
struct Cluster;
struct Grid;
struct Signal;
struct Warp;

inline constexpr Lanes allLanes = ~Lanes{0};

/// Asynchronous operations that are committed and awaited in groups. A group's
/// number is its tick.
struct Groups {
  Tick open() const { return committed + 1; }
  /// The last group that is complete when only `pending` are not.
  Tick allBut(uint32_t pending) const {
    return committed - std::min(committed, pending);
  }

  Tick committed = 0;
};

struct Thread : Port {
  int lane() const { return laneIndex; }

  /// Lets the others run until one of them calls `wake`.
  void suspend();
  void wake();
  /// Lets the others run for a turn.
  void yield();
  /// Lets the others run for as long as any can.
  void yieldToAll();

  /// An access that the current instruction makes itself.
  Access makeAccess(Mode mode) const;
  /// One that it leaves to `engine`.
  Access makeAccess(Mode mode, Engine engine, Agent agent, Tick tick) const;

  Grid *grid = nullptr;
  Cluster *cluster = nullptr;
  Block *block = nullptr;
  Warp *warp = nullptr;
  int index = 0, laneIndex = 0;
  uint32_t item = 0;
  /// What the annotations last said of its stores, and of its loads.
  bool scatters = false;
  struct Mask {
    uint64_t kept = 0;
    uint32_t elements = 0;
  } mask;

  Fiber fiber;
  enum class State { Ready, Suspended, Exited } state = State::Ready;
  /// The one that it is running, or last ran.
  const Instruction *instruction = nullptr;
  /// The lanes that it waits for, while it is one of `Warp::gathered`.
  Lanes partners = 0;
  /// Whether it waits for a named barrier to complete.
  bool atBarrier = false;
  uint64_t iterations = 0;

  /// Its last access to memory, if that was an atomic load of shared memory.
  struct Poll {
    Signal *signal = nullptr;
    /// The signal's `changes` then, and how often in a row it has seen that.
    uint64_t changes = 0;
    int repeats = 0;
  } poll;

  Knowledge knowledge;
  /// The tick of its last fence.mbarrier_init, which a relaxed arrival
  /// releases.
  Tick mbarriersFenced = 0;
  /// Its private memory, by the instruction that allocated it.
  std::map<const Instruction *, std::vector<std::byte>> locals;
  /// The use of the cluster's barrier that it has arrived at and not awaited.
  std::optional<uint64_t> clusterPhase;

  struct BulkStores : Groups {
    Agent reader, writer;
    /// The last one's read of shared memory.
    Access lastRead;
  };
  std::optional<BulkStores> bulkStores;

  struct AsyncCopies {
    Agent agent;
    /// That of the next copy. A commit or an arrival moves it on.
    Tick tick = 1;
    /// The last tick of each group that has not been waited for.
    std::deque<Tick> groups;
    Access lastWrite;
  };
  std::optional<AsyncCopies> asyncCopies;
};

/// The offsets in shared memory that the lanes of a warp access at once.
struct WarpAccess {
  Lanes lanes = 0;
  std::array<uint32_t, mostLanes> offsets{};
};

struct Warp {
  std::span<Thread> threads;
  Lanes live = 0;
  /// The lanes that wait for others to reach the same instruction.
  Lanes gathered = 0;
  /// For each thread.
  int registers = 0;

  struct Wgmmas : Groups {
    Agent agent = 0;
    Stamp fences = 0;
    /// The last wgmma of each group that is not complete.
    std::map<Tick, const Instruction *> pending;
  } wgmmas;

  /// The accesses to shared memory since its lanes last met. Each lane's nth
  /// run of an instruction is taken to be part of the warp's nth.
  struct Runs {
    std::array<uint32_t, mostLanes> byLane{};
    std::vector<WarpAccess> accesses;
  };
  std::map<const Instruction *, Runs> uncounted;
};

/// A word of shared memory that atomics use.
struct Signal {
  uint32_t offset = 0;
  uint64_t changes = 0;
  /// What the atomics that changed it have released, and that as one clock.
  Arrivals arrivals;
  SharedClock released;
  std::vector<Thread *> waiting;
};

struct NamedBarrier {
  uint64_t threads = 0;
  /// A bit for each warp that has arrived.
  uint32_t arrived = 0;
  Arrivals arrivals;
  std::vector<Thread *> waiting;
};

struct MBarrier {
  /// Makes the bulk loads that signal this barrier. Phase p is its tick p + 1.
  Agent agent = 0;
  Access initialization;
  int64_t count = 0;

  /// The current one, which is the number that are complete.
  Tick phase = 0;
  int64_t pendingArrivals = 0, expectedBytes = 0, receivedBytes = 0;
  Arrivals arrivals;
  std::vector<Thread *> waiting;

  /// What waiting for the previous phase teaches, and how that phase ended.
  SharedClock completed;
  Access completion;
  int64_t completedBytes = 0;
  std::optional<Access> lastCopy;
};

struct Block {
  uint32_t index = 0, rank = 0;
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  int liveThreads = 0;

  std::vector<std::byte> shared;
  std::vector<History> history;
  /// For each chunk, the bytes that hold an mbarrier.
  std::vector<uint16_t> mbarrierBytes;
  std::map<uint32_t, MBarrier> mbarriers;
  std::map<uint32_t, Signal> signals;
  std::array<NamedBarrier, 16> barriers;

  int freeRegisters = 0;
  std::vector<Thread *> waitingForRegisters;

  /// What its threads knew when they exited.
  Arrivals exits;
  /// The last access of each thread of another block to its shared memory.
  std::map<Agent, Access> remoteAccesses;
};

struct Cluster {
  /// Its place in `Grid::clusters`.
  size_t slot = 0;
  std::vector<Block> blocks;
  int agents = 0, liveThreads = 0;

  struct Barrier {
    uint64_t phase = 0;
    int arrived = 0;
    Arrivals arrivals;
    SharedClock completed;
    std::vector<Thread *> waiting;
  } barrier;
};

struct Grid {
  const Program &program;
  const Launch &launch;
  std::span<const Footprint> arrays;
  Items &items;
  const SimulationLimits &limits;
  /// For each instruction, or empty if conflicts are not being counted.
  std::span<BankCount> bankCounts;

  /// As the kernel's code takes them.
  std::vector<uint64_t> arguments;
  /// For each array, whether the kernel may write any of its memory.
  std::vector<bool> watched;
  static constexpr uint64_t chunksPerPage = 64;
  std::unordered_map<uint64_t, std::array<History, chunksPerPage>> history;
  JoinCache joins;
  /// A buffer resource is an index into these, each a base and a size.
  std::vector<std::pair<uint64_t, uint64_t>> buffers;
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> resources;

  /// Those that are on the chip.
  std::vector<std::unique_ptr<Cluster>> clusters;
  Fiber scheduler;
  std::deque<Thread *> ready, readyLast;
  /// Those at a `CudaCall` that has not been answered.
  std::vector<Thread *> awaitingTwins;
  uint64_t steps = 0;
  /// The first fault, which ends the run.
  std::optional<Error> error;
};

/// A new agent in the thread's cluster.
Agent addAgent(Thread &thread);

/// Counts a step, and now and then fails if the user wants to stop.
void pollForInterruption(Grid &grid);

/// Wakes them all, and empties the list.
void wakeAll(std::vector<Thread *> &threads);

template <typename Visit>
void forEachLane(Warp &warp, Lanes lanes, Visit visit) {
  for (; lanes; lanes &= lanes - 1)
    visit(warp.threads[std::countr_zero(lanes)]);
}

/// Waits until the live lanes of `mask` are all at this instruction. Returns
/// them to one of them, which must `disperse` them, and 0 to the others.
Lanes gather(Thread &thread, Lanes mask);
void disperse(Thread &leader, Lanes lanes);

/// Runs `action(lanes)` once for all the lanes of `mask`, when all are here.
template <typename Action>
void together(Thread &thread, Lanes mask, Action action) {
  if (Lanes lanes = gather(thread, mask)) {
    action(lanes);
    disperse(thread, lanes);
  }
}

/// Fails unless `lanes` is a whole warp.
void requireWholeWarp(const Thread &thread, Lanes lanes);

template <typename Action>
void asWholeWarp(Thread &thread, Action action) {
  together(thread, allLanes, [&](Lanes lanes) {
    requireWholeWarp(thread, lanes);
    action(*thread.warp);
  });
}

} // namespace tile::sim
