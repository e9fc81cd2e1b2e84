#pragma once

#include "Library.h"
#include "tile/Runtime/Device.h"

namespace tile::cuda {

/// Writes the descriptor that the bulk copy engine reads.
api::Code encode(const Library &library, const ResolvedTensorMap &map,
                 api::EncodedTensorMap &encoded);

} // namespace tile::cuda
