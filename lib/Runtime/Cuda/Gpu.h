// What the process keeps for each GPU that it has used.
#pragma once

#include "Driver.h"
#include "Scratch.h"
#include "tile/Artifact/Artifact.h"
#include "tile/Target/Target.h"

#include <map>
#include <memory>
#include <mutex>
#include <span>

namespace tile::cuda {

class Gpu {
public:
  /// It lasts as long as the process.
  static Result<Gpu *> get(int ordinal);

  Result<std::string> target() const;

  /// Calls `work` with the primary context current.
  template <typename Work>
  Status inContext(Work work) {
    api::Handle current = nullptr;
    driver.cuCtxGetCurrent(&current);
    if (current == context)
      return work();
    if (api::Code code = driver.cuCtxPushCurrent_v2(context))
      return driver.explain(code, "enter the GPU's context");
    Status status = work();
    driver.cuCtxPopCurrent_v2(&current);
    return status;
  }

  /// A function for each of the artifact's kernels. Call it in the context.
  Result<std::span<const api::Handle>>
  functionsOf(const std::shared_ptr<const Artifact> &artifact);

  const Driver &driver;
  int multiprocessors = 0, sharedBytes = 0;
  Pools pools;

private:
  Gpu(const Driver &driver, int ordinal)
      : driver(driver), pools(driver), ordinal(ordinal) {}

  Status open();
  bool runs(const Target &target) const;
  Result<api::Handle> loadModule(const Artifact &artifact) const;
  Result<std::vector<api::Handle>> load(const Artifact &artifact) const;

  int ordinal;
  std::string name;
  int major = 0, minor = 0;
  api::Handle context = nullptr;

  std::mutex mutex;
  std::map<std::shared_ptr<const Artifact>, std::vector<api::Handle>> loaded;
};

} // namespace tile::cuda
