// The device memory that calls borrow.
//
// The calls in one stream run one after another, so they share one pool. A
// captured graph may be replayed in any stream, beside the one that it was
// captured from, so each capture gets pools of its own, which go with the
// graph.
//
// No driver says when a stream is destroyed. So only the first few streams keep
// their pools for good. Each call in a later one ends by recording an event,
// and once that has happened the pool may pass to another stream, or be freed.
// Memory thus follows the streams that are busy at once, and no stream ever
// waits for another.
#pragma once

#include "Driver.h"

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

namespace tile {

/// A call is its one user from `Pools::of` until `leave`.
class Pool {
public:
  Pool(Context &context, bool captured, Context::Event lastCall = nullptr)
      : context(context), captured(captured), lastCall(lastCall) {}

  /// The call's `index`th loan of that kind. Zeros are written in `stream`, and
  /// only into memory that is new or was spoiled.
  Result<void *> lend(size_t index, size_t bytes, bool zeroed, Stream stream);

  /// After a call that was cut short, and so may not have left zeros behind.
  void spoil();

  /// After the call's last launch.
  void leave(Stream stream);

private:
  friend class Pools;

  struct Buffer {
    void *address = nullptr;
    size_t bytes = 0;
    bool holdsZeros = false;
  };

  Status grow(Buffer &buffer, size_t bytes, Stream stream);
  /// Whether neither a thread nor the GPU can be using it.
  bool isIdle() const;
  void free();

  Context &context;
  bool captured;
  std::vector<Buffer> plainBuffers, zeroedBuffers;
  /// Too small for later calls, but in use by the graph's earlier ones.
  std::vector<void *> outgrown;

  std::mutex mutex;
  /// The calls that hold `mutex`, or wait for it.
  std::atomic<int> calls = 0;
  /// Null if the pool stays with its stream or graph.
  Context::Event lastCall;
  /// Whether `lastCall` was recorded after all of the pool's uses.
  bool isRecorded = true;
  /// Set, from a thread of the driver's, when the pool's graph is gone.
  std::atomic<bool> abandoned = false;
};

/// The pools of one GPU, whose context must have been entered.
class Pools {
public:
  explicit Pools(Context &context) : context(context) {}

  /// It waits for other threads' calls in that stream to leave.
  Result<Pool *> of(Stream stream);

private:
  Result<Pool *> ofStream(Stream stream);
  Result<Pool *> ofCapture(Context::Capture capture, Stream stream);
  /// Takes one out of `streams`, if there are enough and one is idle.
  std::map<uint64_t, Pool>::node_type takeIdle();
  void freeAbandoned();

  Context &context;
  std::mutex mutex;
  /// By the stream's id.
  std::map<uint64_t, Pool> streams;
  /// The ids of those that may lose their pools, in the order of asking.
  std::deque<uint64_t> guests;
  std::map<std::pair<uint64_t, Stream>, Pool> captures;
};

} // namespace tile
