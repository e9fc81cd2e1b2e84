// A block's named barriers, which count warps, and a cluster's one barrier.
//
// AMD's s_barrier is barrier 0 of the whole block. It waits for no access to
// memory, so it passes on only what fences have released.
#include "Models.h"
#include "Report.h"

using namespace tile;
using namespace tile::sim;

static bool needsFences(const Thread &thread) {
  return thread.instruction->opcode == Opcode::WorkgroupBarrier;
}

static void completeIfFull(Grid &grid, Block &block, NamedBarrier &barrier) {
  uint64_t lanesPerWarp = grid.program.chip.lanesPerWarp;
  if (barrier.threads == wholeBlock) {
    for (size_t warp = 0; warp < block.warps.size(); ++warp)
      if (block.warps[warp].live && !(barrier.arrived >> warp & 1))
        return;
  } else if (std::popcount(barrier.arrived) * lanesPerWarp < barrier.threads) {
    return;
  }
  barrier.arrived = 0;
  SharedClock clock = barrier.arrivals.take();
  for (Thread *thread : barrier.waiting) {
    if (needsFences(*thread))
      thread->knowledge.observe(clock, grid.joins);
    else
      thread->knowledge.learned = clock;
    thread->atBarrier = false;
  }
  wakeAll(barrier.waiting);
}

void sim::arriveAtBarrier(Thread &thread) {
  Block &block = *thread.block;
  int lanesPerWarp = thread.grid->program.chip.lanesPerWarp;
  uint64_t id = thread.operands[0], threads = thread.operands[1];
  if (id >= block.barriers.size())
    failInvalid(thread, "there is no barrier ", id);
  if (threads != wholeBlock && (threads == 0 || threads % lanesPerWarp))
    failInvalid(thread, threads, " threads are not a number of warps");

  together(thread, allLanes, [&](Lanes lanes) {
    NamedBarrier &barrier = block.barriers[id];
    auto counted = [&](uint64_t count) {
      return count == wholeBlock ? block.warps.size() * lanesPerWarp : count;
    };
    uint32_t self = uint32_t{1} << thread.index / lanesPerWarp;
    if (barrier.arrived & self)
      failInvalid(thread, "the warp arrives at barrier ", id,
                  " again before it has completed");
    if (barrier.arrived && counted(barrier.threads) != counted(threads))
      failInvalid(thread, "it counts ", counted(threads),
                  " threads at barrier ", id, ", where others count ",
                  counted(barrier.threads));
    barrier.threads = threads;
    barrier.arrived |= self;
    forEachLane(*thread.warp, lanes, [&](Thread &lane) {
      if (lane.operands[0] != id || lane.operands[1] != threads)
        failInvalid(lane, "the lanes of a warp name different barriers");
      if (needsFences(lane))
        barrier.arrivals.releaseFenced(lane.knowledge);
      else
        barrier.arrivals.release(lane.knowledge);
      lane.atBarrier = lane.instruction->opcode != Opcode::BarrierArrive;
      if (lane.atBarrier)
        barrier.waiting.push_back(&lane);
    });
    completeIfFull(*thread.grid, block, barrier);
  });
  while (thread.atBarrier)
    thread.suspend();
}

static void completeIfFull(Cluster &cluster) {
  Cluster::Barrier &barrier = cluster.barrier;
  if (barrier.arrived == 0 || barrier.arrived < cluster.liveThreads)
    return;
  barrier.arrived = 0;
  ++barrier.phase;
  barrier.completed = barrier.arrivals.take();
  wakeAll(barrier.waiting);
}

void sim::arriveAtClusterBarrier(Thread &thread) {
  Cluster::Barrier &barrier = thread.cluster->barrier;
  if (thread.clusterPhase)
    failInvalid(thread, "the thread arrives twice without waiting");
  thread.clusterPhase = barrier.phase;
  ++barrier.arrived;
  if (thread.instruction->relaxed)
    barrier.arrivals.add(thread.knowledge.self, thread.mbarriersFenced);
  else
    barrier.arrivals.release(thread.knowledge);
  completeIfFull(*thread.cluster);
}

void sim::waitAtClusterBarrier(Thread &thread) {
  Cluster::Barrier &barrier = thread.cluster->barrier;
  while (thread.clusterPhase.value_or(barrier.phase) == barrier.phase) {
    barrier.waiting.push_back(&thread);
    thread.suspend();
  }
  thread.clusterPhase.reset();
  thread.knowledge.acquire(barrier.completed, thread.grid->joins);
}

void sim::leaveBarriers(Thread &exited) {
  if (!exited.warp->live)
    for (NamedBarrier &barrier : exited.block->barriers)
      if (barrier.arrived)
        completeIfFull(*exited.grid, *exited.block, barrier);
  if (exited.clusterPhase == exited.cluster->barrier.phase)
    --exited.cluster->barrier.arrived;
  completeIfFull(*exited.cluster);
}
