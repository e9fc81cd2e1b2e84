// Running artifacts on NVIDIA GPUs. The driver is opened at the first call that
// needs it. Everything here may be called from any thread, works in a device's
// primary context, and leaves the thread's current context as it was.
#pragma once

#include "tile/Artifact/Artifact.h"
#include "tile/Support/Argument.h"
#include "tile/Support/Result.h"

#include <memory>
#include <span>
#include <string>

namespace tile::cuda {

/// A `CUstream` or `cudaStream_t`. Null is the default stream.
using Stream = void *;

/// An error says why there is no driver, or no GPU.
Result<int> deviceCount();

/// The device that holds the arrays, by their addresses; an error if that is
/// two devices, or none. With only empty arrays, the thread's current device.
Result<int> deviceOf(std::span<const Argument> arguments);

/// What to compile for; an error for a GPU that Tilewright has no target for.
/// One that is newer than Ampere and has none of its own gets `sm_80`.
Result<std::string> targetOf(int device);

/// The option `sharedBytes` to go with that target: 0 if the GPU has just what
/// the target says.
Result<int> sharedBytesOf(int device);

/// Waits for the work in `stream`, and reports a kernel that failed.
Status synchronize(int device, Stream stream);

/// An artifact, loaded onto each device at its first launch there. It stays
/// loaded, since a queued launch or a captured graph may outlive this object.
class Executable {
public:
  /// The artifact's plan must be valid.
  explicit Executable(std::shared_ptr<const Artifact> artifact)
      : source(std::move(artifact)) {}

  const Artifact &artifact() const { return *source; }

  /// Checks the arguments against the signature, and queues the kernels.
  Status launch(std::span<const Argument> arguments, int device,
                Stream stream) const;

private:
  std::shared_ptr<const Artifact> source;
};

} // namespace tile::cuda
