#pragma once

#include "Npy.h"

#include <span>

namespace tile {

struct Output {
  std::string path;
  const NpyArray *array;
};

/// Replaces no file until every array has been written out in full beside it.
Status saveOutputs(std::span<const Output> outputs);

} // namespace tile
