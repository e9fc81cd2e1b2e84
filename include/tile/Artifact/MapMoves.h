// Axes of a tensor map that belong to no axis of its array.
//
// An `arrayAxis` of -s stands for a stride of 2^s bytes. By its coordinates on
// the two axes below, a copy moves the rest of the map to any multiple of 16
// bytes from the array's start, modulo 2^64. The map's own address could not
// go before the array: loads fail unless it is mapped.
#pragma once

#include <array>
#include <cstdint>

namespace tile {

inline constexpr int64_t moveExtent = int64_t{1} << 30;
inline constexpr std::array moveAxes = {-4, -34};

} // namespace tile
