#include "Term.h"

#include "tile/Analysis/Integers.h"
#include "tile/Dialect/Tile/Expansion/Passes.h"
#include "tile/Dialect/Tile/IR/Kernel.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace tile {
#define GEN_PASS_DEF_EXPANDINTEGERS
#include "tile/Dialect/Tile/Expansion/Passes.h.inc"
} // namespace tile

using namespace mlir;
using namespace tile;
using namespace tile::expansion;

namespace {
struct Operand {
  Operand(ImplicitLocOpBuilder &builder, Value value)
      : term(builder, value), range(knownRange(value)) {}

  bool isWithin(int64_t least, int64_t most) const {
    return least <= range.min && range.max <= most;
  }

  Term term;
  Interval range;
};

enum class Part : uint8_t { Quotient, Remainder };
} // namespace

/// `b` is not 0. 64-bit division is a subroutine, so it is avoided if it can.
static Term divideUnsigned(Part part, Term a, Term b, bool fitsWord) {
  if (fitsWord && a.width() > 32) {
    auto narrow = [](Term x) {
      return x.to<arith::TruncIOp>(x.integerType(32));
    };
    Term dividend = narrow(a);
    return divideUnsigned(part, dividend, narrow(b), false)
        .to<arith::ExtUIOp>(a.element());
  }
  return part == Part::Quotient ? apply<arith::DivUIOp>(a, b)
                                : apply<arith::RemUIOp>(a, b);
}

/// For any operands at all.
static Term divideSigned(Part part, Term a, Term b) {
  // Dividing by 0 or -1 may trap, and is the same as multiplying.
  Term isTrivial = lessUnsigned(b + 1, 2);
  Term divisor = select(isTrivial, 1, b);
  Term quotient = a / divisor;
  Term remainder = a - quotient * divisor;
  Term wasRoundedUp = (remainder != 0) & ((remainder ^ divisor) < 0);
  if (part == Part::Remainder)
    return select(wasRoundedUp, remainder + divisor, remainder);
  quotient = select(wasRoundedUp, quotient - 1, quotient);
  return select(isTrivial, a * b, quotient);
}

static Term divide(Part part, const Operand &lhs, const Operand &rhs,
                   bool isUnsigned) {
  Term a = lhs.term, b = rhs.term;
  int64_t least = rhs.range.min;
  if (least == rhs.range.max && least > 0 && llvm::isPowerOf2_64(least)) {
    if (part == Part::Remainder)
      return a & (least - 1);
    unsigned bits = llvm::Log2_64(least);
    return isUnsigned ? shiftRightUnsigned(a, bits) : a >> bits;
  }
  if (least < 0 && !isUnsigned)
    return divideSigned(part, a, b);

  // A divisor of 1 in place of 0 leaves the right remainder.
  Term divisor = least > 0 ? b : apply<arith::MaxUIOp>(b, 1);
  bool fitsWord = lhs.isWithin(isUnsigned ? 0 : INT32_MIN, UINT32_MAX) &&
                  rhs.isWithin(0, UINT32_MAX);
  Term result = a;
  if (isUnsigned || lhs.range.min >= 0) {
    result = divideUnsigned(part, a, divisor, fitsWord);
  } else {
    // The complement of a negative number is not negative, and ~a // b is
    // ~(a // b).
    Term sign = a >> (a.width() - 1);
    result = divideUnsigned(part, a ^ sign, divisor, fitsWord) ^ sign;
    if (part == Part::Remainder)
      result = result + (divisor & sign);
  }
  return least > 0 || part == Part::Remainder ? result
                                              : select(b == 0, 0, result);
}

static Term shift(ShiftKind kind, Term a, const Operand &amount) {
  int last = a.width() - 1;
  bool isInRange = amount.isWithin(0, last);
  Term n = isInRange ? amount.term : apply<arith::MinUIOp>(amount.term, last);
  if (kind == ShiftKind::Right)
    return a >> n;
  Term shifted = kind == ShiftKind::Left ? a << n : shiftRightUnsigned(a, n);
  return isInRange ? shifted : select(n == amount.term, shifted, 0);
}

static Term saturate(Term x, Type integer, bool isUnsigned) {
  if (x.width() < 32)
    x = x.to<arith::ExtFOp>(Float32Type::get(integer.getContext()));
  int bits = static_cast<int>(integer.getIntOrFloatBitWidth()) - !isUnsigned;
  double end = std::ldexp(1, bits);
  double justBelowEnd = end - std::ldexp(end, -x.fractionBits() - 1);
  Term safe = clamp(select(x == x, x, 0), isUnsigned ? 0 : -end, justBelowEnd);
  Term result = isUnsigned ? safe.to<arith::FPToUIOp>(integer)
                           : safe.to<arith::FPToSIOp>(integer);
  // The greatest integer may not be a float.
  if (bits > x.fractionBits() + 1)
    return select(x >= end, llvm::maxUIntN(bits), result);
  return result;
}

static Value expand(Operation *op) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  if (auto cast = dyn_cast<SaturateOp>(op))
    return saturate({builder, cast.getSource()},
                    getElementTypeOrSelf(cast.getType()), cast.getIsUnsigned())
        .value();
  Operand lhs(builder, op->getOperand(0)), rhs(builder, op->getOperand(1));
  if (auto division = dyn_cast<FloorDivOp>(op))
    return divide(Part::Quotient, lhs, rhs, division.getIsUnsigned()).value();
  if (auto division = dyn_cast<ModOp>(op))
    return divide(Part::Remainder, lhs, rhs, division.getIsUnsigned()).value();
  return shift(cast<ShiftOp>(op).getKind(), lhs.term, rhs).value();
}

namespace {
struct ExpandIntegers : tile::impl::ExpandIntegersBase<ExpandIntegers> {
  void runOnOperation() override {
    // Ranges are easier to see before the expansion, so nothing is replaced
    // until everything is expanded.
    SmallVector<std::pair<Operation *, Value>> expansions;
    getOperation()->walk([&](Operation *op) {
      if (isa<FloorDivOp, ModOp, ShiftOp, SaturateOp>(op) &&
          !isKnownAtLaunch(op->getResult(0)))
        expansions.emplace_back(op, expand(op));
    });
    for (auto [op, value] : expansions) {
      op->getResult(0).replaceAllUsesWith(value);
      op->erase();
    }
  }
};
} // namespace
