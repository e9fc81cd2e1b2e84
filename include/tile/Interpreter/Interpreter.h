// Runs `tile` IR on the CPU. What it computes is what a kernel means.
#pragma once

#include "tile/Artifact/Artifact.h"
#include "tile/Support/Argument.h"
#include "tile/Support/Export.h"
#include "tile/Support/Result.h"

#include <functional>
#include <memory>
#include <span>
#include <string_view>

namespace tile {

/// One kernel, ready to run on host arrays. Copies share the kernel, and any
/// number of threads may run it at once.
class TILE_EXPORT Interpreter {
public:
  /// Takes the text of a module with one kernel, at any stage of `tile` IR.
  /// Errors in text that has no locations of its own point into `fileName`.
  static Result<Interpreter> create(std::string_view source,
                                    std::string_view fileName = "<kernel>");

  const Signature &signature() const;

  /// Checks the arguments against the signature, then runs the grids in turn,
  /// each with its items spread over all cores. A race between items is an
  /// error of kind `Simulation`. Meanwhile the calling thread asks
  /// `interrupted` now and then whether to stop with an error.
  Status run(std::span<const Argument> arguments,
             const std::function<bool()> &interrupted = {}) const;

private:
  struct State;
  explicit Interpreter(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state;
};

} // namespace tile
