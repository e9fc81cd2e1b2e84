// cvt.rn.satfinite from two f32 to e4m3x2 or e5m2x2, and cvt.rn back to f16x2.
#include "../Halves.h"
#include "Models.h"

#include <cmath>

using namespace tile;
using namespace tile::sim;

/// Codes rise with their values, so the nearest can be searched for.
static uint64_t narrow(Element element, uint64_t bits) {
  constexpr uint32_t sign = 0x80, notANumber = 0x7f;
  double value = widen(Element::F32, bits), size = std::fabs(value);
  if (std::isnan(value))
    return notANumber;
  uint32_t largest = element == Element::E4M3 ? 0x7e : 0x7b;
  auto roundsAbove = [&](uint32_t code) {
    double middle = (widen(element, code) + widen(element, code + 1)) / 2;
    return size > middle || (size == middle && code % 2 != 0);
  };
  uint32_t code = 0;
  for (uint32_t step = sign / 2; step != 0; step /= 2)
    if (code + step <= largest && roundsAbove(code + step - 1))
      code += step;
  return std::signbit(value) ? code | sign : code;
}

void sim::narrowToFloat8(Thread &thread) {
  Element element = thread.instruction->a;
  thread.operands[0] = narrow(element, thread.operands[0]) << 8 |
                       narrow(element, thread.operands[1]);
}

void sim::widenFloat8(Thread &thread) {
  auto half = [&](int shift) {
    return roundToHalf(
        widen(thread.instruction->a, thread.operands[0] >> shift));
  };
  thread.operands[0] = half(8) << 16 | half(0);
}
