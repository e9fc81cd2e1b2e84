#include "Halves.h"

#include <algorithm>
#include <bit>
#include <cmath>

using namespace tile;

namespace {

template <int fractionBits>
uint32_t roundToFormat(double value) {
  constexpr int minExponent = 2 - (1 << (14 - fractionBits));
  constexpr uint64_t infinity = 0x7fff >> fractionBits << fractionBits;
  // The hardware has one NaN.
  if (std::isnan(value))
    return 0x7fff;

  auto bits = std::bit_cast<uint64_t>(value);
  uint32_t sign = bits >> 63 << 15;
  int exponent = static_cast<int>(bits >> 52 & 0x7ff) - 1023;
  int dropped = 52 - fractionBits + std::max(minExponent - exponent, 0);
  if (dropped > 53)
    return sign;

  constexpr uint64_t one = uint64_t{1} << 52;
  uint64_t significand = one | (bits & (one - 1));
  uint64_t half = uint64_t{1} << (dropped - 1);
  uint64_t kept =
      (significand + half - 1 + (significand >> dropped & 1)) >> dropped;
  // The leading one, and a carry out of the fraction, add to the exponent.
  uint64_t binades = std::max(exponent - minExponent, 0);
  return sign | std::min((binades << fractionBits) + kept, infinity);
}

} // namespace

double sim::widenHalf(uint32_t bits) {
  uint32_t sign = (bits & 0x8000) << 16, magnitude = bits & 0x7fff;
  if (magnitude >= 0x7c00)
    return std::bit_cast<float>(sign | 0x7f800000 | magnitude << 13);
  double size = magnitude < 0x400
                    ? magnitude * 0x1p-24
                    : std::bit_cast<float>(magnitude << 13) * 0x1p112;
  return sign ? -size : size;
}

double sim::widenBrainFloat(uint32_t bits) {
  return std::bit_cast<float>(bits << 16);
}

uint32_t sim::roundToHalf(double value) { return roundToFormat<10>(value); }

uint32_t sim::roundToBrainFloat(double value) {
  return roundToFormat<7>(value);
}
