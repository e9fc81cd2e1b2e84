// A block's shared memory goes to the next block when its last thread exits.
// By then, its threads must have seen every access to it complete.
#include "Models.h"
#include "Report.h"

using namespace tile;
using namespace tile::sim;

static void requireOver(const Thread &thread, const Knowledge &knowledge,
                        const Access &access, const char *what) {
  if (!knowledge.knows(Order::Before, access.agent, access.tick))
    Report("early exit")
        .say("block ", thread.block->index, " can exit while ", what,
             " its shared memory")
        .cite(*thread.grid, access)
        .raise();
}

static void exitBlock(const Thread &last) {
  Block &block = *last.block;
  Knowledge knowledge{.learned = block.exits.take()};
  for (const auto &[offset, barrier] : block.mbarriers)
    if (barrier.lastCopy)
      requireOver(last, knowledge, *barrier.lastCopy,
                  "a bulk load is still writing");
  for (const auto &[agent, access] : block.remoteAccesses)
    requireOver(last, knowledge, access, "another block is still using");
}

void sim::exitThread(Thread &thread) {
  if (thread.bulkStores)
    requireOver(thread, thread.knowledge, thread.bulkStores->lastRead,
                "a bulk store is still reading");
  if (thread.asyncCopies)
    requireOver(thread, thread.knowledge, thread.asyncCopies->lastWrite,
                "a cp.async is still writing");
  thread.state = Thread::State::Exited;
  thread.block->exits.release(thread.knowledge);
  --thread.cluster->liveThreads;
  if (--thread.block->liveThreads == 0)
    exitBlock(thread);

  Warp &warp = *thread.warp;
  warp.live &= ~(Lanes{1} << thread.lane());
  if (!warp.live)
    countConflicts(*thread.grid, warp);
  forEachLane(warp, warp.gathered, [](Thread &lane) { lane.wake(); });
  leaveBarriers(thread);
}
