#pragma once

#include "tile/Conversion/TileGPUToThreads/SharedTile.h"

namespace tile::threads {

/// Has the role's threads copy a matrix to a layout in which its other axis is
/// contiguous. See `tile_gpu.to_shared` for `interleaved`.
void copyTransposed(const SharedTile &source, const SharedTile &destination,
                    bool interleaved);

} // namespace tile::threads
