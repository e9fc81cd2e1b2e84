#include "Alarms.h"

#include "tile/Support/Concat.h"

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

using namespace tile;

/// A whole page on any host.
static constexpr size_t pageBytes = 64 << 10;
static constexpr size_t wordsPerPage = pageBytes / sizeof(uint32_t);
static constexpr std::chrono::milliseconds watchPeriod(20);

const std::string *Alarms::Alarm::message() const {
  uint32_t number = std::atomic_ref(*word).load(std::memory_order_relaxed);
  return number >= 1 && number <= assertions->size()
             ? &(*assertions)[number - 1]
             : nullptr;
}

Result<void *> Alarms::install(const std::vector<std::string> &assertions) {
  if (assertions.empty())
    return nullptr;
  std::scoped_lock lock(mutex);
  size_t index = alarms.size() % wordsPerPage;
  if (index == 0) {
    // Memory of the driver's own would vanish under the watcher at exit.
    void *page = ::operator new(pageBytes, std::align_val_t(pageBytes));
    Result<void *> shared =
        context.share(std::memset(page, 0, pageBytes), pageBytes);
    if (!shared) {
      ::operator delete(page, std::align_val_t(pageBytes));
      return shared;
    }
    hostWords = static_cast<uint32_t *>(page);
    gpuWords = static_cast<uint32_t *>(*shared);
  }
  if (alarms.empty())
    startWatching();
  alarms.push_back({hostWords + index, &assertions});
  return gpuWords + index;
}

void Alarms::startWatching() {
  std::thread([this] {
    while (true) {
      std::this_thread::sleep_for(watchPeriod);
      printNew();
    }
  }).detach();

  // A process may well exit within one period of the failure.
  on_exit(
      [](int, void *self) {
        if (Driver::checkNotForked())
          static_cast<Alarms *>(self)->printNew();
      },
      this);
}

void Alarms::printNew() {
  std::scoped_lock lock(mutex);
  for (Alarm &alarm : alarms) {
    const std::string *message = alarm.printed ? nullptr : alarm.message();
    if (!message)
      continue;
    std::fprintf(stderr, "%s\n", message->c_str());
    alarm.printed = true;
  }
}

Error Alarms::explain(Error error) {
  std::scoped_lock lock(mutex);
  for (const Alarm &alarm : alarms)
    if (const std::string *message = alarm.message())
      error.message = concat(*message, '\n', error.message);
  return error;
}
