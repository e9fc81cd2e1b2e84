#include "tile/Compiler/Worker.h"

#include "ForkGuard.h"
#include "tile/Support/Interruption.h"

#include "llvm/ADT/ScopeExit.h"

#include <atomic>
#include <cstring>
#include <future>
#include <pthread.h>

using namespace tile;
using namespace std::chrono_literals;

/// Analyses recurse along chains of values, which no limit on nesting bounds.
/// Only the pages that are touched take memory.
static constexpr size_t stackBytes = size_t{256} << 20;

static constexpr auto askingInterval = 20ms;
/// Enough to end most passes, and to kill and bury a program.
static constexpr auto timeToStop = 200ms;

static std::atomic<int> workers = 0;

using Job = std::packaged_task<void()>;

/// Returns an error number.
static int start(Job job) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stackBytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  auto run = [](void *owned) -> void * {
    (*std::unique_ptr<Job>(static_cast<Job *>(owned)))();
    return nullptr;
  };
  auto *owned = new Job(std::move(job));
  pthread_t thread;
  int error = pthread_create(&thread, &attributes, run, owned);
  if (error)
    delete owned;
  pthread_attr_destroy(&attributes);
  return error;
}

Status tile::runOnWorker(std::function<void()> work,
                         const std::function<bool()> &interrupted) {
  std::stop_source stop;
  Job job([work = std::move(work), token = stop.get_token()] {
    ForkGuard guard;
    stopToken = token;
    ++workers;
    llvm::scope_exit leave([] { --workers; });
    work();
  });
  std::future<void> done = job.get_future();
  if (int error = start(std::move(job)))
    return Error{std::string("cannot start a thread: ") + std::strerror(error),
                 Error::Kind::System};

  while (interrupted &&
         done.wait_for(askingInterval) == std::future_status::timeout) {
    if (!interrupted())
      continue;
    stop.request_stop();
    done.wait_for(timeToStop);
    return interruption();
  }
  done.get();
  return Success{};
}

// A process may exit while a worker is in a long pass, and LLVM's globals must
// then stay. The linker sends this library's destructors through here.
// NOLINTBEGIN(readability-identifier-naming)
using Destructor = void (*)(void *);
extern "C" int __real___cxa_atexit(Destructor, void *object, void *library);

extern "C" int __wrap___cxa_atexit(Destructor destroy, void *object,
                                   void *library) {
  using Global = std::pair<Destructor, void *>;
  auto destroyIfIdle = [](void *owned) {
    std::unique_ptr<Global> global(static_cast<Global *>(owned));
    if (workers == 0)
      global->first(global->second);
  };
  return __real___cxa_atexit(destroyIfIdle, new Global(destroy, object),
                             library);
}
// NOLINTEND(readability-identifier-naming)
