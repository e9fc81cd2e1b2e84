// Compiling on a thread of its own, which its caller can walk away from.
//
// The passes of MLIR and LLVM cannot be stopped halfway, and on a large kernel
// one may take many seconds. So an interrupted caller tells the worker to stop,
// gives it a moment, and returns. The worker kills any program that it runs,
// and ends where it next asks `isInterrupted`. Nothing that it made is kept.
//
// A worker also has a stack for the deepest IR, whatever its caller has.
#pragma once

#include "tile/Support/Export.h"
#include "tile/Support/Result.h"

#include <functional>
#include <memory>
#include <optional>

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

} // namespace tile
