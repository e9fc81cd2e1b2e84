// The number formats that matrix instructions multiply.
#pragma once

#include <cstdint>

namespace tile::sim {

enum class Element : uint8_t {
  F32,
  /// An f32 whose last 13 bits are ignored. AMD calls it xf32.
  TF32,
  F16,
  BF16,
  I8,
  U8,
  E4M3,
  E5M2,
  /// With a bias one greater, no infinity, and the only NaN in place of -0.
  E4M3FNUZ,
  E5M2FNUZ,
};

constexpr int bytesOf(Element element) {
  if (element <= Element::TF32)
    return 4;
  return element <= Element::BF16 ? 2 : 1;
}

constexpr bool isInteger(Element element) {
  return element == Element::I8 || element == Element::U8;
}

/// The value of the low `bytesOf(element)` bytes of `bits`.
double widen(Element element, uint32_t bits);

} // namespace tile::sim
