// Threads that signal each other through atomics on shared memory.
//
// A thread that loads a word again, when nothing has changed it and the thread
// has touched no other memory since, is spinning. It sleeps until the word
// changes, so a spin that cannot end is a deadlock like any other wait.
#include "Models.h"

using namespace tile;
using namespace tile::sim;

/// A loop that polls more often than this in vain is taken never to give up.
constexpr int patience = 256;

static Signal &signalAt(SharedPlace place) {
  return place.block->signals.try_emplace(place.offset, place.offset)
      .first->second;
}

void sim::awaitTurn(Thread &thread, SharedPlace place) {
  Signal &signal = signalAt(place);
  if (thread.instruction->opcode == Opcode::Load &&
      thread.poll.signal == &signal && thread.poll.changes == signal.changes) {
    signal.waiting.push_back(&thread);
    thread.suspend();
  } else {
    thread.yield();
  }
}

void sim::signal(Thread &thread, SharedPlace place) {
  const Instruction &access = *thread.instruction;
  Knowledge &knowledge = thread.knowledge;
  Signal &signal = signalAt(place);

  if (access.opcode == Opcode::Store) {
    signal.arrivals = {};
  } else {
    if (!signal.released)
      signal.released = signal.arrivals.copy();
    knowledge.observe(signal.released, thread.grid->joins);
  }
  fence(thread);

  if (access.opcode == Opcode::Load) {
    Thread::Poll &poll = thread.poll;
    bool inVain = poll.signal == &signal && poll.changes == signal.changes;
    poll = {&signal, signal.changes, inVain ? poll.repeats + 1 : 0};
    return;
  }
  thread.poll = {};
  signal.arrivals.releaseFenced(knowledge);
  signal.released.reset();
  ++signal.changes;
  wakeAll(signal.waiting);
}

void sim::retryPolls(Block &block) {
  for (auto &[offset, signal] : block.signals)
    if (std::ranges::any_of(signal.waiting, [](const Thread *thread) {
          return thread->poll.repeats < patience;
        }))
      wakeAll(signal.waiting);
}

void sim::fence(Thread &thread) {
  if (thread.instruction->acquires)
    thread.knowledge.acquireFence(thread.grid->joins);
  if (thread.instruction->releases)
    thread.knowledge.releaseFence();
}
