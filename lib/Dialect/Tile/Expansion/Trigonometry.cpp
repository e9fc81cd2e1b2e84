// sin and cos, which need their angle modulo a quarter turn.
//
// A float is an integer m times 2^e, so in turns it is m (2^e / 2π). Whole
// turns do not matter, and m is whole, so only the fraction of 2^e / 2π does:
// the digits of 1 / 2π from place e on. Three words of them, times m, give the
// angle in fixed point however large it is. This is Payne and Hanek's method,
// with selects in place of a table in memory.

#include "Coefficients.h"
#include "Functions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace tile::expansion {

namespace {
/// A number of quarter turns, of which the low two bits count, and the rest.
struct Angle {
  Term quarters, radians;
};
} // namespace

/// The high word of an unsigned product.
static Term multiplyHigh(Term a, Term b) {
  if (a.width() == 32) {
    auto widen = [](Term x) { return x.to<arith::ExtUIOp>(x.integerType(64)); };
    return shiftRightUnsigned(widen(a) * widen(b), 32)
        .to<arith::TruncIOp>(a.element());
  }
  auto low = [](Term x) { return x & 0xffffffff; };
  auto high = [](Term x) { return shiftRightUnsigned(x, 32); };
  Term middle = high(a) * low(b) + high(low(a) * low(b));
  return high(a) * high(b) + high(middle) +
         high(low(a) * high(b) + low(middle));
}

/// The leading three words of the fraction of 2^(place - fractionBits) / 2π.
/// `place` is read modulo `places`, a power of two.
static SmallVector<Term> turnsAt(Term place, int places, int fractionBits) {
  int width = place.width();
  int count = places / width + 3;
  StringRef digits = coefficients::turnsPerRadian;
  APInt table = APInt(4 * digits.size(), digits, 16).lshr(fractionBits);
  SmallVector<Term> words;
  for (int i = 1; i <= count; ++i)
    words.push_back(place.like(
        table.extractBitsAsZExtValue(width, table.getBitWidth() - i * width)));

  // A barrel shifter moves whole words, and then a funnel moves bits.
  for (int distance = places / width / 2; distance > 0; distance /= 2) {
    Term moves = (place & (distance * width)) != 0;
    for (int i = 0; i < distance + 3; ++i)
      words[i] = select(moves, words[i + distance], words[i]);
  }
  Term bits = place & (width - 1);
  Term rest = bits ^ (width - 1);
  for (int i = 0; i < 3; ++i)
    words[i] = words[i] << bits |
               shiftRightUnsigned(shiftRightUnsigned(words[i + 1], 1), rest);
  words.truncate(3);
  return words;
}

/// For an x that is not negative. The rest is at most one radian.
static Angle reduce(Term x) {
  int width = x.width();
  int64_t leadingBit = int64_t(1) << x.fractionBits();
  Term bits = bitsOf(x);
  Term m = (bits & (leadingBit - 1)) | leadingBit;
  SmallVector<Term> turns = turnsAt((bits >> x.fractionBits()) - x.bias(),
                                    x.bias() + 1, x.fractionBits());

  Term middle = m * turns[1];
  Term low = middle + multiplyHigh(m, turns[2]);
  Term carry = lessUnsigned(low, middle).to<arith::ExtUIOp>(m.element());
  // Read as signed, the low word borrows from the high one.
  Term high = m * turns[0] + multiplyHigh(m, turns[1]) + carry +
              shiftRightUnsigned(low, width - 1);
  Term quarters = (high + (int64_t(1) << (width - 3))) >> (width - 2);
  high = high - (quarters << (width - 2));

  auto [unit, unitLow] = halfPi.like(x);
  Term coarse = high.to<arith::SIToFPOp>(x.element());
  Term fine = low.to<arith::SIToFPOp>(x.element());
  Term radians = coarse * std::ldexp(unitLow, 2 - width);
  radians = fma(fine, std::ldexp(unit, 2 - 2 * width), radians);
  radians = fma(coarse, std::ldexp(unit, 2 - width), radians);
  // This makes a NaN of an x that is not finite.
  radians = fma(x, 0, radians);

  Term isSmall = x < 1;
  return {select(isSmall, 0, quarters), select(isSmall, x, radians)};
}

/// The error is absolute, and small only for moderate angles.
static Angle reduceQuickly(Term x) {
  auto [high, low] = halfPi.like(x);
  Term anchored = fma(x, 1 / halfPi.high, roundingAnchor(x));
  Term quarters = anchored - roundingAnchor(x);
  return {bitsOf(anchored), fma(quarters, -low, fma(quarters, -high, x))};
}

static Angle reduceMagnitude(Term x, Accuracy accuracy) {
  return isFastSingle(x, accuracy) ? reduceQuickly(abs(x)) : reduce(abs(x));
}

static Term sineOf(Term quarters, Term r) {
  using namespace coefficients;
  Term square = r * r;
  Term sine = fma(polynomial(square, sin32, sin64) * square, r, r);
  Term cosine = fma(polynomial(square, cos32, cos64), square, 1);
  Term value = select((quarters & 1) != 0, cosine, sine);
  return select((quarters & 2) != 0, -value, value);
}

Term sin(Term x, Accuracy accuracy) {
  auto [quarters, radians] = reduceMagnitude(x, accuracy);
  Term sine = sineOf(quarters, radians);
  return select(bitsOf(x) < 0, -sine, sine);
}

Term cos(Term x, Accuracy accuracy) {
  auto [quarters, radians] = reduceMagnitude(x, accuracy);
  return sineOf(quarters + 1, radians);
}

} // namespace tile::expansion
