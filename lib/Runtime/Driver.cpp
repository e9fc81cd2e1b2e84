#include "Driver.h"

#include "Cuda/Cuda.h"
#include "Hip/Hip.h"

#include <atomic>
#include <pthread.h>

using namespace tile;

/// The drivers that are running or starting.
static std::atomic<int> started = 0;
static bool inherited = false;

Status Driver::checkNotForked() {
  if (!inherited)
    return Success{};
  return Error{"this process was forked from one that had used a GPU, and so "
               "cannot use one itself; fork before the first launch, or start "
               "the process anew, as multiprocessing's 'spawn' does",
               Error::Kind::System};
}

static Result<Driver *> start(Result<Driver *> (*open)()) {
  [[maybe_unused]] static const int watching =
      pthread_atfork(nullptr, nullptr, [] { inherited = started > 0; });
  ++started;
  Result<Driver *> driver = open();
  if (!driver)
    --started;
  return driver;
}

Result<Driver *> Driver::of(Vendor vendor) {
  if (Status usable = checkNotForked(); !usable)
    return usable.error();
  if (vendor == Vendor::Amd) {
    static const Result<Driver *> amd = start(hip::openDriver);
    return amd;
  }
  static const Result<Driver *> nvidia = start(cuda::openDriver);
  return nvidia;
}
