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

ForkGuard::ForkGuard() {
  std::scoped_lock entering(entrance);
  working = std::shared_lock(work);
}
