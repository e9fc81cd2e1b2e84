#pragma once

#include "tile/Support/Argument.h"

namespace tile {

/// The runtime never reads an array, so any address will do.
inline ArrayView arrayAt(uintptr_t address, std::vector<int64_t> shape,
                         std::vector<int64_t> strides,
                         DType dtype = DType::Float16) {
  return {reinterpret_cast<void *>(address), dtype, std::move(shape),
          std::move(strides)};
}

} // namespace tile
