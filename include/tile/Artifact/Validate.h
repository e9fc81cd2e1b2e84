#pragma once

#include "tile/Artifact/Artifact.h"
#include "tile/Support/Result.h"

namespace tile {

/// Checks that each index names something of the right kind, and that each size
/// is sane. The runtime follows a valid plan without further checks of its own.
Status validate(const LaunchPlan &plan);

} // namespace tile
