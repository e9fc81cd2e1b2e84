#pragma once

#include "tile/Runtime/Gpu.h"

namespace tile {

/// The first GPU of the vendor whose chip `target` is.
Result<Gpu *> firstGpuFor(std::string_view target);

/// An artifact, called on dense host arrays, which go to a GPU and back.
class GpuKernel {
public:
  GpuKernel(Gpu &gpu, Artifact artifact)
      : gpu(&gpu), executable(std::make_shared<Artifact>(std::move(artifact))) {
  }

  const Signature &signature() const {
    return executable.artifact().plan.signature;
  }

  /// Returns when the written arrays are back.
  Status run(std::span<const Argument> arguments) const;

private:
  Gpu *gpu;
  Executable executable;
};

} // namespace tile
