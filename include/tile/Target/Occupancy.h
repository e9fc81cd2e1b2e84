// How many blocks of a kernel fit on a multiprocessor together.
#pragma once

#include "tile/Target/Target.h"

#include <algorithm>

namespace tile {

struct Occupancy {
  /// With 0 `registers` or `sharedBytes`, those set no limit.
  Occupancy(const Target &target, int64_t warps, int64_t registers,
            int64_t sharedBytes);

  int64_t blocks() const { return std::min({byWarps, byRegisters, byShared}); }

  /// The most warps that a multiprocessor holds.
  int64_t residentWarps;
  /// The blocks that each resource leaves room for.
  int64_t byWarps, byRegisters, byShared;
};

} // namespace tile
