#include "Elements.h"

#include "Halves.h"

#include <bit>
#include <cmath>

using namespace tile;

static double widenFinite(uint8_t bits, int fractionBits, int bias) {
  int one = 1 << fractionBits;
  int exponent = (bits & 0x7f) / one, fraction = bits % one;
  double size = exponent
                    ? std::ldexp(one + fraction, exponent - bias - fractionBits)
                    : std::ldexp(fraction, 1 - bias - fractionBits);
  return bits & 0x80 ? -size : size;
}

double sim::widen(Element element, uint32_t bits) {
  auto byte = static_cast<uint8_t>(bits);
  switch (element) {
  case Element::F32:
    return std::bit_cast<float>(bits);
  case Element::TF32:
    return std::bit_cast<float>(bits & ~0x1fffU);
  case Element::F16:
    return widenHalf(bits & 0xffff);
  case Element::BF16:
    return widenBrainFloat(bits & 0xffff);
  case Element::I8:
    return static_cast<int8_t>(byte);
  case Element::U8:
    return byte;
  case Element::E4M3:
    return (byte & 0x7f) == 0x7f ? NAN : widenFinite(byte, 3, 7);
  case Element::E5M2:
    return widenHalf(byte << 8);
  case Element::E4M3FNUZ:
    return byte == 0x80 ? NAN : widenFinite(byte, 3, 8);
  case Element::E5M2FNUZ:
    return byte == 0x80 ? NAN : widenFinite(byte, 2, 16);
  }
  return NAN;
}
