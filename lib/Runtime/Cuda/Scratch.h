// The device memory that calls borrow.
//
// The calls in one stream run one after another, so they share one pool. A
// captured graph may be replayed in any stream, beside the one that it was
// captured from, so each capture gets pools of its own, which go with the
// graph.
#pragma once

#include "Driver.h"

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

namespace tile::cuda {

/// A call holds `mutex` from its first loan until its last launch.
class Pool {
public:
  Pool(const Driver &driver, bool captured)
      : driver(driver), captured(captured) {}

  /// The call's `index`th loan of that kind. Zeros are written in `stream`, and
  /// only into memory that is new or was spoiled.
  Result<void *> lend(size_t index, size_t bytes, bool zeroed,
                      api::Handle stream);

  /// After a call that was cut short, and so may not have left zeros behind.
  void spoil();

  void free();

  std::mutex mutex;
  /// Set, from a thread of the driver's, when the pool's graph is gone.
  std::atomic<bool> abandoned = false;

private:
  struct Buffer {
    api::Address address = 0;
    size_t bytes = 0;
    bool holdsZeros = false;
  };

  Status grow(Buffer &buffer, size_t bytes, api::Handle stream);

  const Driver &driver;
  bool captured;
  std::vector<Buffer> plainBuffers, zeroedBuffers;
  /// Too small for later calls, but in use by the graph's earlier ones.
  std::vector<api::Address> outgrown;
};

/// The pools of one device, whose context must be current.
class Pools {
public:
  explicit Pools(const Driver &driver) : driver(driver) {}

  Result<Pool *> of(api::Handle stream);

private:
  Result<Pool *> ofCapture(uint64_t capture, api::Handle graph,
                           api::Handle stream);
  void freeAbandoned();

  const Driver &driver;
  std::mutex mutex;
  /// By the stream's id: a handle can be reused, or name a stream per thread.
  std::map<unsigned long long, Pool> streams;
  std::map<std::pair<uint64_t, api::Handle>, Pool> captures;
};

} // namespace tile::cuda
