#include "Numbers.h"

#include <bit>
#include <cmath>

using namespace mlir;
using namespace tile;
using namespace tile::interpreter;

static constexpr int doubleFractionBits = 52;
static constexpr int doubleBias = 1023;
static constexpr uint64_t doubleExponentMask = uint64_t(0x7ff) << 52;

static double powerOfTwo(int exponent) {
  return std::bit_cast<double>(uint64_t(exponent + doubleBias)
                               << doubleFractionBits);
}

static int exponentOf(double value) {
  uint64_t field = std::bit_cast<uint64_t>(value) & doubleExponentMask;
  return static_cast<int>(field >> doubleFractionBits) - doubleBias;
}

Format::Format(Type type) {
  if (auto tile = dyn_cast<RankedTensorType>(type))
    type = tile.getElementType();
  if (auto integer = dyn_cast<IntegerType>(type)) {
    bits = static_cast<int>(integer.getWidth());
  } else if (isa<Float32Type>(type)) {
    bits = 32;
    fractionBits = 23;
  } else if (isa<Float16Type, BFloat16Type>(type)) {
    bits = 16;
    fractionBits = isa<Float16Type>(type) ? 10 : 7;
  } else if (isa<Float64Type>(type)) {
    fractionBits = doubleFractionBits;
  }
}

double Format::round(double value) const {
  // Beside this power of two, a double's last place is the format's.
  int exponent = std::clamp(exponentOf(value), 1 - bias(), bias() + 1);
  double anchor = powerOfTwo(exponent + doubleFractionBits - fractionBits);
  double magnitude = (std::fabs(value) + anchor) - anchor;
  if (magnitude >= powerOfTwo(bias() + 1))
    magnitude = INFINITY;
  return std::copysign(magnitude, value);
}

void Format::narrow(std::span<Element> elements) const {
  if (bits == 64)
    return;
  if (!isFloat()) {
    for (Element &element : elements)
      element.integer = llvm::SignExtend64(element.integer, bits);
  } else if (bits == 32) {
    for (Element &element : elements)
      element.real = static_cast<float>(element.real);
  } else {
    for (Element &element : elements)
      element.real = round(element.real);
  }
}

Element Format::narrow(Element element) const {
  narrow({&element, 1});
  return element;
}

// Scaled by the difference of the biases, a float's exponent and fraction
// fields are a double's, shifted. That holds for subnormals too.

uint64_t Format::encode(Element element) const {
  if (!isFloat() || bits == 64)
    return element.integer & mask();
  uint64_t sign = element.integer < 0;
  if (std::isfinite(element.real))
    element.real *= powerOfTwo(bias() - doubleBias);
  uint64_t fields = element.integer >> (doubleFractionBits - fractionBits);
  return sign << (bits - 1) | (fields & mask() >> 1);
}

Element Format::decode(uint64_t encoding) const {
  if (!isFloat() || bits == 64)
    return {.integer = llvm::SignExtend64(encoding, bits)};
  uint64_t fields = encoding & mask() >> 1;
  uint64_t wide = (encoding >> (bits - 1)) << 63 |
                  fields << (doubleFractionBits - fractionBits);
  if (std::cmp_greater(fields >> fractionBits, 2 * bias()))
    return std::bit_cast<Element>(wide | doubleExponentMask);
  return {.real =
              std::bit_cast<double>(wide) * powerOfTwo(doubleBias - bias())};
}

double Format::avoidDoubleRounding(double rounded, double error) const {
  // Of the two doubles around an inexact value, the odd one is never a tie.
  bool isOdd = std::bit_cast<uint64_t>(rounded) & 1;
  if (bits == 64 || error == 0 || isOdd || !std::isfinite(rounded))
    return rounded;
  return std::nextafter(rounded, error > 0 ? HUGE_VAL : -HUGE_VAL);
}

double Format::fromInteger(__int128 integer) const {
  if (integer == static_cast<int32_t>(integer))
    return static_cast<int32_t>(integer);
  auto rounded = static_cast<double>(integer);
  return avoidDoubleRounding(
      rounded, static_cast<double>(integer - static_cast<__int128>(rounded)));
}

Element Format::poison() const {
  return isFloat() ? Element{.real = NAN} : decode(0x5a5a5a5a5a5a5a5a);
}

double interpreter::maximum(double a, double b) {
  if (std::isunordered(a, b))
    return a + b;
  return a == b ? (std::signbit(a) ? b : a) : std::max(a, b);
}

double interpreter::minimum(double a, double b) { return -maximum(-a, -b); }

Element interpreter::combine(Combiner combiner, const Format &format, Element a,
                             Element b) {
  // Sign extension keeps the unsigned order.
  uint64_t x = a.integer, y = b.integer;
  auto either = [&](double real, uint64_t integer) {
    return format.isFloat() ? Element{.real = real}
                            : std::bit_cast<Element>(integer);
  };
  switch (combiner) {
  case Combiner::Add:
    return either(a.real + b.real, x + y);
  case Combiner::Mul:
    return either(a.real * b.real, x * y);
  case Combiner::Max:
    return either(maximum(a.real, b.real), std::max(a.integer, b.integer));
  case Combiner::Min:
    return either(minimum(a.real, b.real), std::min(a.integer, b.integer));
  case Combiner::MaxUnsigned:
    return x > y ? a : b;
  case Combiner::MinUnsigned:
    return x < y ? a : b;
  case Combiner::And:
    return {.integer = a.integer & b.integer};
  case Combiner::Or:
    return {.integer = a.integer | b.integer};
  case Combiner::Xor:
    return {.integer = a.integer ^ b.integer};
  }
  llvm_unreachable("every combiner is listed");
}
