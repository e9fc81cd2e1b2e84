// cp.async. The bytes move when a copy is issued; that it takes time shows only
// in who may touch them (see Clock.h). Not even the thread that issued a copy
// may, until it has waited.
#include "../Report.h"
#include "Models.h"

#include <cstring>

using namespace tile;
using namespace tile::sim;

void sim::asyncCopy(Thread &thread) {
  uint64_t bytes = thread.instruction->amount, source = thread.operands[1];
  bool ignoresSource = thread.operands[2];
  if (!thread.asyncCopies)
    thread.asyncCopies = {.agent = addAgent(thread)};
  Thread::AsyncCopies &copies = *thread.asyncCopies;
  auto access = [&](Mode mode) {
    return thread.makeAccess(mode, Engine::ThreadCopy, copies.agent,
                             copies.tick);
  };

  copies.lastWrite = access(Mode::Write);
  std::byte *into = touchShared(
      thread, thread.knowledge, copies.lastWrite,
      locateOwnShared(thread, thread.operands[0], bytes, bytes), bytes);
  if (ignoresSource) {
    std::memset(into, 0, bytes);
    return;
  }
  if (source % bytes != 0)
    Report("misaligned access")
        .say(describeGlobal(*thread.grid, source), " is not aligned to ", bytes,
             " bytes")
        .cite(thread)
        .raise();
  std::memcpy(into, touchGlobal(thread, access(Mode::Read), source, bytes),
              bytes);
}

void sim::commitAsyncCopies(Thread &thread) {
  // Empty groups before the first copy would change no wait.
  if (thread.asyncCopies)
    thread.asyncCopies->groups.push_back(thread.asyncCopies->tick++);
}

void sim::waitForAsyncCopies(Thread &thread) {
  if (!thread.asyncCopies)
    return;
  std::deque<Tick> &groups = thread.asyncCopies->groups;
  Tick done = 0;
  for (; groups.size() > thread.instruction->amount; groups.pop_front())
    done = groups.front();
  if (done)
    thread.knowledge.acquire(clockOf(thread.asyncCopies->agent, done),
                             thread.grid->joins);
}

// Without .noinc, the instruction first raises the count of pending arrivals,
// so the two cancel out.
void sim::arriveAfterAsyncCopies(Thread &thread) {
  if (thread.asyncCopies)
    addToPhase(thread, thread.asyncCopies->agent, thread.asyncCopies->tick++);
}
