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

namespace tile {

/// A call holds `mutex` from its first loan until its last launch.
class Pool {
public:
  Pool(Context &context, bool captured)
      : context(context), captured(captured) {}

  /// The call's `index`th loan of that kind. Zeros are written in `stream`, and
  /// only into memory that is new or was spoiled.
  Result<void *> lend(size_t index, size_t bytes, bool zeroed, Stream stream);

  /// After a call that was cut short, and so may not have left zeros behind.
  void spoil();

  void free();

  std::mutex mutex;
  /// Set, from a thread of the driver's, when the pool's graph is gone.
  std::atomic<bool> abandoned = false;

private:
  struct Buffer {
    void *address = nullptr;
    size_t bytes = 0;
    bool holdsZeros = false;
  };

  Status grow(Buffer &buffer, size_t bytes, Stream stream);

  Context &context;
  bool captured;
  std::vector<Buffer> plainBuffers, zeroedBuffers;
  /// Too small for later calls, but in use by the graph's earlier ones.
  std::vector<void *> outgrown;
};

/// The pools of one GPU, whose context must have been entered.
class Pools {
public:
  explicit Pools(Context &context) : context(context) {}

  Result<Pool *> of(Stream stream);

private:
  Result<Pool *> ofCapture(Context::Capture capture, Stream stream);
  void freeAbandoned();

  Context &context;
  std::mutex mutex;
  /// By the stream's id.
  std::map<uint64_t, Pool> streams;
  std::map<std::pair<uint64_t, Stream>, Pool> captures;
};

} // namespace tile
