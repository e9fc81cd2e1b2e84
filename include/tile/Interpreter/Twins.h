// What stands in for a function in CUDA C++ when a kernel runs on the CPU.
#pragma once

#include "tile/Support/CudaFunction.h"
#include "tile/Support/Export.h"
#include "tile/Support/Result.h"

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace tile {

/// Elements of any dtype, each in the low bits of a word.
using Words = std::vector<uint64_t>;

/// Takes equally many elements for each parameter, and gives as many results.
/// It may be called from several threads at once.
using Twin = std::function<Result<Words>(std::span<const Words> arguments)>;

/// From now on, every interpreter and simulator in this process runs `twin` for
/// that function.
TILE_EXPORT void defineTwin(const CudaFunction &function, Twin twin);

/// An error names the function.
Result<Words> callTwin(const CudaFunction &function,
                       std::span<const Words> arguments);

} // namespace tile
