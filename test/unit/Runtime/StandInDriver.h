// A libcuda with no GPU behind it. It enforces the rules of the driver's
// documentation, and records what it is asked to do.
//
// GPUs 0 and 1 are Hoppers, and then come a Turing, an sm_86 and an sm_89. GPU
// n holds the addresses from (n + 1) << 40. Its "code" lists the size of each
// kernel parameter.
#pragma once

#include "Cuda/Api.h"
#include "tile/Support/Export.h"

#include <map>
#include <string>
#include <vector>

namespace tile::standin {

constexpr uintptr_t memoryOf(int gpu) { return (gpu + uintptr_t{1}) << 40; }

/// What the stand-in writes for an encoded tensor map.
struct TensorMapFields {
  void *base;
  /// All ones, to show which bits the runtime clears.
  uint64_t flags;
  int element, swizzle, promotion;
  uint32_t rank;
  std::array<uint64_t, 2> extents;
  uint64_t strideBytes;
  std::array<uint32_t, 2> box;
};

struct KernelLaunch {
  std::string symbol;
  int gpu;
  cuda::api::LaunchConfig config;
  unsigned clusterSize;
  std::vector<std::string> parameters;
};

struct Log {
  std::vector<std::string> images;
  std::vector<KernelLaunch> launches;
  /// The size of each live allocation.
  std::map<cuda::api::Address, size_t> allocations;
  std::vector<cuda::api::Address> cleared;
  int synchronizations = 0;
  /// A launch of this kernel fails.
  std::string failingSymbol;
};

TILE_EXPORT Log &log();

/// The GPU of this thread's current context, or -1.
TILE_EXPORT int currentGpu();

TILE_EXPORT void beginCapture(cuda::api::Handle stream);
TILE_EXPORT void endCapture();
TILE_EXPORT void destroyGraphs();

} // namespace tile::standin
