// Runs the generated code on the CPU, and checks it while it runs.
//
// The simulator takes the thread-level module that also becomes assembly, and
// follows the same launch plan as the driver. docs/reference/simulator.md lists
// what it reports, and docs/internals/simulator.md what it models.
#pragma once

#include "tile/Artifact/Artifact.h"
#include "tile/Compiler/Options.h"
#include "tile/Support/Argument.h"
#include "tile/Support/Export.h"
#include "tile/Support/Result.h"

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tile {

/// What ends a run that would not end by itself.
struct SimulationLimits {
  /// The most loop iterations that one thread may run.
  uint64_t iterations = uint64_t{1} << 24;
  /// Asked now and then, on the calling thread. If it says so, the run fails.
  std::function<bool()> interrupted;
};

/// One instruction that reads or writes shared memory, over a launch.
struct SharedAccess {
  /// As `file:line:column`.
  std::string location;
  std::string instruction;
  /// For each lane.
  int bytes;
  /// How many loops of the generated code it is in.
  int loopDepth;
  /// By whole warps.
  uint64_t executions;
  /// The cycles that those took beyond the fewest, as lanes met in a bank.
  uint64_t conflicts;
};

class TILE_EXPORT Simulator {
public:
  /// `source` is `tile` IR, which is compiled with `options`, or a thread-level
  /// module. `sourceName` stands for it in messages.
  static Result<Simulator> create(std::string_view source,
                                  const Options &options = {},
                                  std::string_view sourceName = "<kernel>");

  Simulator(Simulator &&) noexcept;
  Simulator &operator=(Simulator &&) noexcept;
  ~Simulator();

  const Signature &signature() const;
  /// The compiler's decisions that cost speed.
  const std::vector<std::string> &remarks() const;

  /// Calls the kernel on host arrays. A race, a deadlock or a stray access is
  /// an error of kind `Simulation`, whose message starts with what it is.
  /// If there is a list `sharedAccesses`, those that ran are added to it.
  /// Several threads may call this at once.
  Status run(std::span<const Argument> arguments,
             const SimulationLimits &limits = {},
             std::vector<SharedAccess> *sharedAccesses = nullptr) const;

private:
  struct Implementation;
  explicit Simulator(std::unique_ptr<Implementation> implementation);

  std::unique_ptr<Implementation> implementation;
};

} // namespace tile
