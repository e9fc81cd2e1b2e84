#include "tile/Target/Target.h"

#include "tile/Support/Rounding.h"

#include <algorithm>
#include <array>

using namespace tile;

static constexpr std::array targets = {
    Target{
        .name = "sm_90a",
        .lanesPerWarp = 32,
        .maxWarpsPerBlock = 32,
        .warpsPerGroup = 4,
        .registersPerBlock = 65536,
        .maxRegistersPerThread = 255,
        .sharedBytesPerBlock = 232448,
        .vectorBytes = 16,
        .namedBarriers = 16,
        .typicalMultiprocessors = 132,
        .matrix =
            {.rows = 64, .columnStep = 8, .maxColumns = 256, .depthBytes = 32},
        .bulkCopy = {.maxRank = 5, .maxBoxExtent = 256},
    },
};

int64_t Target::launchRegisters(int64_t warps) const {
  int64_t threads = roundUp(warps, warpsPerGroup) * lanesPerWarp;
  return std::min<int64_t>(
      maxRegistersPerThread,
      roundDown(registersPerBlock / threads, registerStep));
}

std::span<const Target> tile::allTargets() { return targets; }

const Target *tile::findTarget(std::string_view name) {
  for (const Target &target : targets)
    if (target.name == name)
      return &target;
  return nullptr;
}
