// A launch plan as text, which is how both IR and artifacts hold it.
//
//   parameter "x" float16 rank 2 contiguous 1 aligned whole written
//   parameter "scale" float32
//   narrow
//   disjoint
//   %0 = extent 0 0
//   %1 = extent 0 1
//   %2 = constant 0
//   %3 = less %2 %1
//   %4 = scalar 1
//   guard %3 "x has no columns"
//   scratch int32 [%0] zeroed
//   kernel "scale" blocks %0 threads 128 cluster 1 shared 8192
//     map array 0 swizzle 128 store
//       axis 1 extent %1 box 64
//       axis 0 extent %0 box 1
//     pass map 0
//     pass bits32 %4
#pragma once

#include "tile/Artifact/Artifact.h"
#include "tile/Support/Result.h"

#include <string>
#include <string_view>

namespace tile {

std::string printPlan(const LaunchPlan &plan);

/// The plan that comes back is valid. Line breaks count as spaces.
Result<LaunchPlan> parsePlan(std::string_view text);

} // namespace tile
