// Compiling on a thread of its own, which its caller can walk away from.
//
// No pass of MLIR's or LLVM's can be stopped halfway, and on a large kernel one
// may take many seconds. So an interrupted caller tells the worker to stop,
// gives it a moment, and returns. The worker ends when its pass does, having
// killed any program that it runs, and nothing that it made is kept.
//
// A worker also has a stack for the deepest IR, whatever its caller has.
#pragma once

#include "tile/Support/Export.h"
#include "tile/Support/Result.h"

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

namespace tile {

/// Asks `interrupted` now and then, on this thread, whether to give up. Then
/// `work` may outlive the call, so it must own all that it uses.
TILE_EXPORT Status runOnWorker(std::function<void()> work,
                               const std::function<bool()> &interrupted);

/// Likewise for work that returns a `Result`.
template <typename Work>
auto onWorker(Work work, const std::function<bool()> &interrupted = {})
    -> decltype(work()) {
  auto result = std::make_shared<std::optional<decltype(work())>>();
  Status ran =
      runOnWorker([result, work = std::move(work)] { result->emplace(work()); },
                  interrupted);
  if (!ran)
    return ran.error();
  return std::move(**result);
}

/// That of the worker that calls this. On another thread it never stops.
std::stop_token stopToken();

inline bool isInterrupted() { return stopToken().stop_requested(); }

/// The error of work that has been stopped.
inline Error interruption() {
  return {"the compile was interrupted", Error::Kind::System};
}

} // namespace tile
