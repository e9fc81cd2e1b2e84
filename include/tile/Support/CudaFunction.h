#pragma once

#include "tile/Support/DType.h"

#include <string>
#include <vector>

namespace tile {

/// A function of scalars in CUDA C++, which a kernel applies to each element.
struct CudaFunction {
  static constexpr size_t mostParameters = 8;

  std::string name;
  /// Defines it, and whatever it needs.
  std::string source;
  std::vector<DType> parameters;
  DType result = DType::Float32;

  auto operator<=>(const CudaFunction &) const = default;
};

} // namespace tile
