// NVIDIA's GPUs, each through its primary context.
#pragma once

#include "../Driver.h"

namespace tile::cuda {

/// The driver lasts as long as the process.
Result<Driver *> openDriver();

} // namespace tile::cuda
