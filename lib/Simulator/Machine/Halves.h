// Conversions of the two 16-bit float formats, the same on every host.
#pragma once

#include <cstdint>

namespace tile::sim {

double widenHalf(uint32_t bits);
double widenBrainFloat(uint32_t bits);

/// These round once, to nearest even, and keep subnormals.
uint32_t roundToHalf(double value);
uint32_t roundToBrainFloat(double value);

} // namespace tile::sim
