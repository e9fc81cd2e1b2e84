// The special function unit. Results are correctly rounded, which is within the
// hardware's error bounds but not always its bits.
#include "Models.h"

#include <cmath>

using namespace tile;
using namespace tile::sim;

static float flushSubnormal(float x) {
  return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.0F, x) : x;
}

static float evaluate(Opcode opcode, float source) {
  double x = flushSubnormal(source);
  auto flushed = [](double y) { return flushSubnormal(static_cast<float>(y)); };
  switch (opcode) {
  case Opcode::Exp2:
    return flushed(std::exp2(x));
  case Opcode::Log2:
    return flushed(std::log2(x));
  case Opcode::Reciprocal:
    return flushed(1 / x);
  case Opcode::ReciprocalRoot:
    return flushed(1 / std::sqrt(x));
  default:
    return static_cast<float>(std::tanh(double{source}));
  }
}

void sim::approximate(Thread &thread) {
  auto source = std::bit_cast<float>(static_cast<uint32_t>(thread.operands[0]));
  thread.operands[0] =
      std::bit_cast<uint32_t>(evaluate(thread.instruction->opcode, source));
}
