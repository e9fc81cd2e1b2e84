#include "ForkGuard.h"

#include <mutex>
#include <pthread.h>

using namespace tile;

/// A fork holds this, which keeps new work from starting.
static std::mutex entrance;
static std::shared_mutex work;

static void beforeFork() {
  entrance.lock();
  std::scoped_lock drained(work);
}

static void afterFork() { entrance.unlock(); }

[[maybe_unused]] static const int registered =
    pthread_atfork(beforeFork, afterFork, afterFork);

/// Only the outermost locks, or it would wait for a fork that waits for it.
static thread_local int guards = 0;

ForkGuard::~ForkGuard() { --guards; }

ForkGuard::ForkGuard() {
  if (guards++ > 0)
    return;
  std::scoped_lock entering(entrance);
  working = std::shared_lock(work);
}
