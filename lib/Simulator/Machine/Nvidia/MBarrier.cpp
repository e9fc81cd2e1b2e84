// A phase of an mbarrier ends when all its arrivals and all the bytes that they
// announced have come. A waiter sees only the parity of the phase, so whoever
// signals a phase must know that the previous one is over. Wrong counts are
// caught by that rule, whichever thread happens to come first.
#include "../Report.h"
#include "Models.h"

using namespace tile;
using namespace tile::sim;

namespace {

constexpr uint64_t mbarrierSize = 8;
constexpr int64_t largestCount = (1 << 20) - 1;

uint16_t bytesAt(SharedPlace place) {
  return 0xff << place.offset % chunkBytes;
}

MBarrier &findMBarrier(Thread &thread, SharedPlace place) {
  const Grid &grid = *thread.grid;
  std::map<uint32_t, MBarrier> &barriers = place.block->mbarriers;
  auto found = barriers.find(place.offset);
  if (found == barriers.end()) {
    // If its initialization is yet to come, the fault is a race with that.
    thread.yieldToAll();
    found = barriers.find(place.offset);
  }
  if (found == barriers.end())
    Report("unwritten shared memory")
        .say(describeMBarrier(grid, place.offset), " is not initialized")
        .cite(thread)
        .raise();

  const Access &initialization = found->second.initialization;
  if (!thread.knowledge.knows(Order::Before, initialization.agent,
                              initialization.tick))
    Report("shared-memory race")
        .say(describeMBarrier(grid, place.offset),
             " is used with no barrier after its initialization")
        .cite(grid, initialization)
        .cite(thread)
        .raise();
  return found->second;
}

/// The barrier, once it is certain which phase the thread is signalling.
MBarrier &findToSignal(Thread &thread, SharedPlace place, const char *kind) {
  MBarrier &barrier = findMBarrier(thread, place);
  if (!barrier.phase ||
      thread.knowledge.knows(Order::Before, barrier.agent, barrier.phase))
    return barrier;
  Report report(kind);
  report.say("phase ", barrier.phase - 1, " of ",
             describeMBarrier(*thread.grid, place.offset), " ended with ",
             barrier.count, " arrivals and ", barrier.completedBytes,
             " bytes, and a thread that has not seen it end signals again");
  report.cite(*thread.grid, barrier.completion).cite(thread).raise();
}

void completeIfFull(Thread &thread, SharedPlace place, MBarrier &barrier) {
  if (barrier.pendingArrivals > 0 ||
      barrier.receivedBytes < barrier.expectedBytes)
    return;
  if (barrier.receivedBytes > barrier.expectedBytes) {
    Report report("wrong byte count");
    report.say("phase ", barrier.phase, " of ",
               describeMBarrier(*thread.grid, place.offset), " expects ",
               barrier.expectedBytes, " bytes, but is sent ",
               barrier.receivedBytes);
    if (thread.instruction->opcode != Opcode::BulkLoad)
      report.cite(*thread.grid, *barrier.lastCopy);
    report.cite(thread).raise();
  }
  barrier.arrivals.add(barrier.agent, ++barrier.phase);
  barrier.completed = barrier.arrivals.take();
  barrier.completion = thread.makeAccess(Mode::Atomic);
  barrier.completedBytes = barrier.expectedBytes;
  barrier.pendingArrivals = barrier.count;
  barrier.expectedBytes = barrier.receivedBytes = 0;
  wakeAll(barrier.waiting);
}

int64_t countOperand(const Thread &thread, int index, int64_t least) {
  auto count = static_cast<int32_t>(thread.operands[index]);
  if (count < least || count > largestCount)
    failInvalid(thread, "a count of ", count, " is not between ", least,
                " and ", largestCount);
  return count;
}

SharedPlace locateOwnMBarrier(Thread &thread) {
  return locateOwnShared(thread, thread.operands[0], mbarrierSize,
                         mbarrierSize);
}

} // namespace

void sim::initializeMBarrier(Thread &thread) {
  SharedPlace place = locateOwnMBarrier(thread);
  Access access = thread.makeAccess(Mode::Write);
  touchShared(thread, thread.knowledge, access, place, mbarrierSize);
  place.block->mbarrierBytes[place.offset / chunkBytes] |= bytesAt(place);
  int64_t count = countOperand(thread, 1, 1);
  place.block->mbarriers[place.offset] = {.agent = addAgent(thread),
                                          .initialization = access,
                                          .count = count,
                                          .pendingArrivals = count};
}

void sim::invalidateMBarrier(Thread &thread) {
  SharedPlace place = locateOwnMBarrier(thread);
  wakeAll(findMBarrier(thread, place).waiting);
  place.block->mbarriers.erase(place.offset);
  place.block->mbarrierBytes[place.offset / chunkBytes] &= ~bytesAt(place);
}

void sim::arriveAtMBarrier(Thread &thread) {
  SharedPlace place =
      locateShared(thread, thread.operands[0], mbarrierSize, mbarrierSize);
  MBarrier &barrier = findToSignal(thread, place, "wrong arrival count");
  int64_t arrivals = countOperand(thread, 1, 1);
  if (arrivals > barrier.pendingArrivals)
    Report("wrong arrival count")
        .say("phase ", barrier.phase, " of ",
             describeMBarrier(*thread.grid, place.offset), " expects ",
             barrier.count, " arrivals, but gets ",
             barrier.count - barrier.pendingArrivals + arrivals)
        .cite(*thread.grid, barrier.initialization)
        .cite(thread)
        .raise();
  if (place.block != thread.block)
    place.block->remoteAccesses[thread.knowledge.self] =
        thread.makeAccess(Mode::Atomic);
  barrier.expectedBytes += countOperand(thread, 2, 0);
  barrier.pendingArrivals -= arrivals;
  barrier.arrivals.release(thread.knowledge);
  completeIfFull(thread, place, barrier);
}

void sim::waitAtMBarrier(Thread &thread) {
  SharedPlace place = locateOwnMBarrier(thread);
  auto parity = static_cast<uint32_t>(thread.operands[1]);
  if (parity > 1)
    failInvalid(thread, "a parity of ", parity, " is neither 0 nor 1");
  while (true) {
    MBarrier &barrier = findMBarrier(thread, place);
    if (barrier.phase % 2 != parity)
      return thread.knowledge.acquire(barrier.completed, thread.grid->joins);
    barrier.waiting.push_back(&thread);
    thread.suspend();
  }
}

Access sim::beginCopy(Thread &thread, SharedPlace place) {
  MBarrier &barrier = findToSignal(thread, place, "wrong byte count");
  barrier.lastCopy = thread.makeAccess(Mode::Write, Engine::Copy, barrier.agent,
                                       barrier.phase + 1);
  return *barrier.lastCopy;
}

void sim::completeCopy(Thread &thread, SharedPlace place, int64_t bytes) {
  MBarrier &barrier = findMBarrier(thread, place);
  barrier.receivedBytes += bytes;
  // Whoever sees the copy complete comes after all that led to its issue.
  barrier.arrivals.release(thread.knowledge);
  completeIfFull(thread, place, barrier);
}

void sim::addToPhase(Thread &thread, Agent agent, Tick tick) {
  findToSignal(thread, locateOwnMBarrier(thread), "wrong arrival count")
      .arrivals.add(agent, tick);
}
