// What a kernel is called with, wherever it runs.
#pragma once

#include "tile/Support/DType.h"

#include <cstdint>
#include <variant>
#include <vector>

namespace tile {

/// An array in host or device memory, owned by the caller.
struct ArrayView {
  /// The address of element (0, ..., 0).
  void *data = nullptr;
  DType dtype = DType::Float32;
  std::vector<int64_t> shape;
  /// In elements. They may be zero or negative.
  std::vector<int64_t> strides;
};

/// Scalars travel as Python's numbers do, and are cast to their parameter's
/// type at the call.
using Argument = std::variant<ArrayView, int64_t, double>;

} // namespace tile
