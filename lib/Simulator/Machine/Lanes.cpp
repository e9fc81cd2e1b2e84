// How the lanes of a warp meet, to do something together.
#include "Models.h"
#include "Report.h"

using namespace tile;
using namespace tile::sim;

/// Whether two lanes are at instructions that wait for each other. Those that
/// name a mask may meet from different branches.
static bool meet(const Thread &a, const Thread &b) {
  Opcode opcode = a.instruction->opcode;
  bool takesMask = opcode >= Opcode::SyncWarp && opcode <= Opcode::ShuffleDown;
  return a.partners == b.partners &&
         (takesMask ? opcode == b.instruction->opcode
                    : a.instruction == b.instruction);
}

Lanes sim::gather(Thread &thread, Lanes mask) {
  Warp &warp = *thread.warp;
  Lanes self = Lanes{1} << thread.lane();
  if (!(mask & self))
    failInvalid(thread, "lane ", thread.lane(), " is not in its own mask");
  thread.partners = mask;
  warp.gathered |= self;
  do {
    Lanes lanes = mask & warp.live;
    bool complete = (warp.gathered & lanes) == lanes;
    if (complete)
      forEachLane(warp, lanes,
                  [&](Thread &other) { complete &= meet(thread, other); });
    if (complete)
      return lanes;
    thread.suspend();
  } while (warp.gathered & self);
  return 0;
}

void sim::disperse(Thread &leader, Lanes lanes) {
  leader.warp->gathered &= ~lanes;
  if (lanes == leader.warp->live)
    countConflicts(*leader.grid, *leader.warp);
  // Running them next keeps the warp's data in the host's cache.
  for (size_t lane = leader.warp->threads.size(); lane--;) {
    Thread &thread = leader.warp->threads[lane];
    if (lanes >> lane & 1 && thread.state == Thread::State::Suspended &&
        !thread.atBarrier) {
      thread.state = Thread::State::Ready;
      leader.grid->ready.push_front(&thread);
    }
  }
}

void sim::requireWholeWarp(const Thread &thread, Lanes lanes) {
  if (std::popcount(lanes) != thread.grid->program.chip.lanesPerWarp)
    failInvalid(thread, "it takes a whole warp, but only ",
                std::popcount(lanes), " lanes have not exited");
}

void sim::syncWarp(Thread &thread) {
  together(thread, thread.operands[0], [&](Lanes lanes) {
    Arrivals arrivals;
    forEachLane(*thread.warp, lanes,
                [&](Thread &lane) { arrivals.release(lane.knowledge); });
    SharedClock clock = arrivals.take();
    forEachLane(*thread.warp, lanes,
                [&](Thread &lane) { lane.knowledge.learned = clock; });
  });
}
