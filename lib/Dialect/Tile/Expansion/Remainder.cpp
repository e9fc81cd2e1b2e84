// The remainder of a float division, which is always exact.
//
// Back ends give a - trunc(a / b) b, which is wrong once the quotient rounds,
// and long division would need a loop. But a is an integer m times 2^(e + d)
// and b an integer n times 2^e, so the remainder is (m 2^d mod n) 2^e, and a
// few squarings give 2^d mod n for any d.

#include "Functions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace tile::expansion {

namespace {
/// significand * 2^(exponent - bias - fractionBits), subnormals included.
struct Fields {
  explicit Fields(Term magnitude)
      : exponent(apply<arith::MaxSIOp>(
            bitsOf(magnitude) >> magnitude.fractionBits(), 1)),
        significand(bitsOf(magnitude) -
                    ((exponent - 1) << magnitude.fractionBits())) {}

  Term exponent, significand;
};

/// Arithmetic modulo a significand, on residues of about half its size or less.
/// Floats estimate each quotient. Integers then subtract exactly, since what is
/// left fits a word even where the product wraps.
class Modulus {
public:
  Modulus(Term n, Type real)
      : n(n), real(real), inverse(plainReciprocal(toReal(n))) {}

  Term reduce(Term x) const { return x - quotientOf(toReal(x)) * n; }

  Term multiply(Term x, Term y) const {
    return reduce(x * y - quotientOf(toReal(x) * toReal(y)) * n);
  }

private:
  Term toReal(Term x) const { return x.to<arith::SIToFPOp>(real); }

  Term quotientOf(Term x) const {
    return apply<math::RoundEvenOp>(x * inverse)
        .to<arith::FPToSIOp>(n.element());
  }

  Term n;
  Type real;
  Term inverse;
};
} // namespace

Term remainder(Term a, Term b, Accuracy) {
  Term dividend = abs(a), divisor = abs(b);
  Fields top(dividend), bottom(divisor);
  Term n = apply<arith::MaxSIOp>(bottom.significand, 1);
  Term d = apply<arith::MaxSIOp>(top.exponent - bottom.exponent, 0);
  Modulus modulus(n, a.element());

  // The power for d's leading bits is small enough to write down.
  int squarings = isSingle(a) ? 4 : 6;
  Term power = modulus.reduce(1 << (d >> squarings));
  for (int bit = squarings - 1; bit >= 0; --bit)
    power = modulus.multiply(power, power << ((d >> bit) & 1));
  Term residue = modulus.multiply(power, top.significand);
  residue = select(residue < 0, residue + n, residue);

  Term fraction = residue.to<arith::SIToFPOp>(a.element()) *
                  std::ldexp(1, -a.fractionBits());
  Term rest =
      fraction * fromBits(bottom.exponent << a.fractionBits(), a.element());
  rest = select(dividend < divisor, a, copysign(rest, a));
  return select((dividend < HUGE_VAL) & (divisor > 0), rest, NAN);
}

} // namespace tile::expansion
