// ldmatrix and stmatrix, which move up to four 8x8 blocks of 16-bit elements.
//
// Of each block, a lane holds two neighbours in one register, as the tensor
// cores want them. In shared memory, a block is eight runs of 16 bytes along
// either axis. The runs of other types can be moved too, but not transposed.
#pragma once

#include "tile/Conversion/TileGPUToThreads/SharedTile.h"

namespace tile::nvvm {

/// Returns a register for each of one, two or four blocks, which are given by
/// their offsets from `warp`. A lane's neighbours lie along `columnAxis`.
threads::Values loadBlocks(const threads::SharedTile &source,
                           const threads::Position &warp, int rowAxis,
                           int columnAxis, llvm::ArrayRef<Coordinates> blocks);

/// See `threads::Instructions`.
bool storeMatrices(threads::ThreadBuilder &builder,
                   const threads::Fragment &fragment,
                   const threads::SharedTile &destination);
threads::Values loadMatrices(threads::ThreadBuilder &builder,
                             const Layout &layout,
                             const threads::SharedTile &source);

} // namespace tile::nvvm
