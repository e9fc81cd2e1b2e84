// AMD's GPUs, through HIP.
#pragma once

#include "../Driver.h"

namespace tile::hip {

/// The driver lasts as long as the process.
Result<Driver *> openDriver();

} // namespace tile::hip
