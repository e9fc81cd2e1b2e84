#pragma once

#include <cstdint>

namespace tile {

/// For a numerator of 0 or more, and a positive denominator.
constexpr int64_t divideUp(int64_t numerator, int64_t denominator) {
  return (numerator + denominator - 1) / denominator;
}

constexpr int64_t roundUp(int64_t value, int64_t multiple) {
  return divideUp(value, multiple) * multiple;
}

constexpr int64_t roundDown(int64_t value, int64_t multiple) {
  return value / multiple * multiple;
}

} // namespace tile
