// The `arith` dialect, and `ub.poison`.

#include "Semantics.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

#include <cmath>

using namespace mlir;
using namespace mlir::arith;
using namespace tile;
using namespace tile::interpreter;

static void runConstant(ConstantOp op, Frame &frame) {
  Format format(op.getType());
  auto ofInteger = [&](const APInt &value) {
    return format.decode(value.getZExtValue());
  };
  auto ofFloat = [&](const APFloat &value) {
    return ofInteger(value.bitcastToAPInt());
  };

  Tile result(op.getType());
  if (auto integer = dyn_cast<IntegerAttr>(op.getValue())) {
    result = ofInteger(integer.getValue());
  } else if (auto real = dyn_cast<FloatAttr>(op.getValue())) {
    result = ofFloat(real.getValue());
  } else {
    auto dense = cast<DenseElementsAttr>(op.getValue());
    auto at = [&](int64_t i) {
      return format.isFloat() ? ofFloat(dense.getValues<APFloat>()[i])
                              : ofInteger(dense.getValues<APInt>()[i]);
    };
    std::ranges::fill(result, at(0));
    for (int64_t i = 1; !dense.isSplat() && i < result.size(); ++i)
      result[i] = at(i);
  }
  frame[op] = std::move(result);
}

static void runPoison(ub::PoisonOp op, Frame &frame) {
  if (isa<LoanType>(op.getType()))
    frame[op] = std::make_shared<Loan>();
  else
    frame[op] = Tile(op.getType(), Format(op.getType()).poison());
}

static void runSelect(SelectOp op, Frame &frame) {
  if (!isa<TensorType>(op.getCondition().getType())) {
    bool condition = frame.integer(op.getCondition());
    frame[op] = frame[condition ? op.getTrueValue() : op.getFalseValue()];
    return;
  }
  const Tile &condition = frame.tile(op.getCondition());
  const Tile &yes = frame.tile(op.getTrueValue());
  const Tile &no = frame.tile(op.getFalseValue());
  Tile result(op.getType());
  for (int64_t i = 0; i < result.size(); ++i)
    result[i] = condition[i].integer ? yes[i] : no[i];
  frame[op] = std::move(result);
}

//===----------------------------------------------------------------------===//
// Comparisons
//===----------------------------------------------------------------------===//

namespace {
/// A predicate is the set of these outcomes for which it holds.
enum Outcome : uint8_t { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };
} // namespace

template <typename T>
static void compare(Value result, Frame &frame, int outcomes) {
  map(result, frame, [=](T a, T b) {
    return bool(outcomes & (a < b    ? Less
                            : a == b ? Equal
                            : a > b  ? Greater
                                     : Unordered));
  });
}

/// Upstream's predicates end in their relation, as in `sle` and `uge`.
static int outcomesOf(StringRef predicate) {
  return llvm::StringSwitch<int>(predicate)
      .EndsWith("lt", Less)
      .EndsWith("le", Less | Equal)
      .EndsWith("eq", Equal)
      .EndsWith("ge", Greater | Equal)
      .EndsWith("gt", Greater)
      .EndsWith("ne", Less | Greater)
      .Case("ord", Less | Equal | Greater)
      .Case("true", Less | Equal | Greater | Unordered)
      .Default(0);
}

static void runCmpI(CmpIOp op, Frame &frame) {
  StringRef predicate = stringifyCmpIPredicate(op.getPredicate());
  if (predicate.starts_with('u'))
    compare<uint64_t>(op, frame, outcomesOf(predicate));
  else
    compare<int64_t>(op, frame, outcomesOf(predicate));
}

static void runCmpF(CmpFOp op, Frame &frame) {
  StringRef predicate = stringifyCmpFPredicate(op.getPredicate());
  compare<double>(op, frame,
                  outcomesOf(predicate) |
                      (predicate.starts_with('u') ? Unordered : 0));
}

//===----------------------------------------------------------------------===//
// Integers
//===----------------------------------------------------------------------===//

/// A division that is undefined stops the kernel.
template <typename Op, typename T>
static void defineDivision(Semantics &semantics, T (*divide)(T, T)) {
  semantics.define<Op>([=](Op op, Frame &frame) {
    int64_t least = llvm::minIntN(Format(op.getType()).width());
    for (auto [a, b] :
         llvm::zip(frame.tile(op.getLhs()), frame.tile(op.getRhs()))) {
      if (b.integer == 0)
        return frame.fail(op, "division by zero is undefined");
      if (std::is_signed_v<T> && a.integer == least && b.integer == -1)
        return frame.fail(op, "dividing the least integer by -1 is undefined");
    }
    map(op, frame, divide);
    return success();
  });
}

template <typename Op, typename T>
static void defineShift(Semantics &semantics, T (*shift)(T, uint64_t)) {
  semantics.define<Op>([=](Op op, Frame &frame) {
    Format format(op.getType());
    map(op, frame, [&](T a, uint64_t amount) -> T {
      return std::cmp_less(amount, format.width()) ? shift(a, amount)
                                                   : format.poison().integer;
    });
  });
}

template <typename Op, typename T, typename Wide>
static void runMulExtended(Op op, Frame &frame) {
  int width = Format(op.getLow().getType()).width();
  map(op.getLow(), frame, [](uint64_t a, uint64_t b) { return a * b; });
  map(op.getHigh(), frame, [=](T a, T b) { return T(Wide(a) * b >> width); });
}

static void defineIntegers(Semantics &s) {
  using Signed = int64_t;
  using Unsigned = uint64_t;
  s.elementwise<AddIOp>([](Unsigned a, Unsigned b) { return a + b; });
  s.elementwise<SubIOp>([](Unsigned a, Unsigned b) { return a - b; });
  s.elementwise<MulIOp>([](Unsigned a, Unsigned b) { return a * b; });
  s.elementwise<AndIOp>([](Signed a, Signed b) { return a & b; });
  s.elementwise<OrIOp>([](Signed a, Signed b) { return a | b; });
  s.elementwise<XOrIOp>([](Signed a, Signed b) { return a ^ b; });
  s.elementwise<MinSIOp>([](Signed a, Signed b) { return std::min(a, b); });
  s.elementwise<MaxSIOp>([](Signed a, Signed b) { return std::max(a, b); });
  s.elementwise<MinUIOp>([](Unsigned a, Unsigned b) { return std::min(a, b); });
  s.elementwise<MaxUIOp>([](Unsigned a, Unsigned b) { return std::max(a, b); });
  s.define<MulSIExtendedOp>(runMulExtended<MulSIExtendedOp, Signed, __int128>);
  s.define<MulUIExtendedOp>(
      runMulExtended<MulUIExtendedOp, Unsigned, unsigned __int128>);

  defineDivision<DivSIOp>(s, +[](Signed a, Signed b) { return a / b; });
  defineDivision<RemSIOp>(s, +[](Signed a, Signed b) { return a % b; });
  defineDivision<DivUIOp>(s, +[](Unsigned a, Unsigned b) { return a / b; });
  defineDivision<RemUIOp>(s, +[](Unsigned a, Unsigned b) { return a % b; });
  defineDivision<FloorDivSIOp>(s, llvm::divideFloorSigned<Signed, Signed>);
  defineDivision<CeilDivSIOp>(s, llvm::divideCeilSigned<Signed, Signed>);
  defineDivision<CeilDivUIOp>(s, llvm::divideCeil<Unsigned, Unsigned>);

  defineShift<ShLIOp>(s, +[](Unsigned a, Unsigned n) { return a << n; });
  defineShift<ShRSIOp>(s, +[](Signed a, Unsigned n) { return a >> n; });
  defineShift<ShRUIOp>(s, +[](Unsigned a, Unsigned n) { return a >> n; });
}

//===----------------------------------------------------------------------===//
// Floats and casts
//===----------------------------------------------------------------------===//

static void defineFloats(Semantics &s) {
  using Binary = double (*)(double, double);
  s.elementwise<NegFOp>([](double a) { return -a; });
  s.elementwise<AddFOp>([](double a, double b) { return a + b; });
  s.elementwise<SubFOp>([](double a, double b) { return a - b; });
  s.elementwise<MulFOp>([](double a, double b) { return a * b; });
  s.elementwise<DivFOp>([](double a, double b) { return a / b; });
  s.elementwise<RemFOp>(Binary(std::fmod));
  s.elementwise<MaximumFOp>(interpreter::maximum);
  s.elementwise<MinimumFOp>(interpreter::minimum);
  s.elementwise<MaxNumFOp>(+[](double a, double b) {
    return std::isnan(a) ? b : std::isnan(b) ? a : interpreter::maximum(a, b);
  });
  s.elementwise<MinNumFOp>(+[](double a, double b) {
    return std::isnan(a) ? b : std::isnan(b) ? a : interpreter::minimum(a, b);
  });
}

template <typename Op, typename T>
static void runIntegerToFloat(Op op, Frame &frame) {
  Format format(op.getType());
  map(op, frame, [&](T a) { return format.fromInteger(a); });
}

template <typename Op, typename T>
static void runFloatToInteger(Op op, Frame &frame) {
  Format format(op.getType());
  double end = std::ldexp(1.0, format.width() - std::is_signed_v<T>);
  double least = std::is_signed_v<T> ? -end : 0;
  map(op, frame, [&](double a) -> T {
    return std::trunc(a) >= least && a < end ? T(a) : format.poison().integer;
  });
}

static void runBitcast(BitcastOp op, Frame &frame) {
  Format from(op.getIn().getType()), to(op.getType());
  Tile result(op.getType());
  llvm::transform(frame.tile(op.getIn()), result.begin(),
                  [&](Element a) { return to.decode(from.encode(a)); });
  frame[op] = std::move(result);
}

static void defineCasts(Semantics &s) {
  s.elementwise<ExtSIOp, TruncIOp, IndexCastOp>([](int64_t a) { return a; });
  s.elementwise<ExtUIOp, IndexCastUIOp>([](uint64_t a) { return a; });
  s.elementwise<ExtFOp, TruncFOp>([](double a) { return a; });
  s.define<SIToFPOp>(runIntegerToFloat<SIToFPOp, int64_t>);
  s.define<UIToFPOp>(runIntegerToFloat<UIToFPOp, uint64_t>);
  s.define<FPToSIOp>(runFloatToInteger<FPToSIOp, int64_t>);
  s.define<FPToUIOp>(runFloatToInteger<FPToUIOp, uint64_t>);
  s.define<BitcastOp>(runBitcast);
}

void interpreter::defineArith(Semantics &semantics) {
  semantics.define<ConstantOp>(runConstant);
  semantics.define<ub::PoisonOp>(runPoison);
  semantics.define<SelectOp>(runSelect);
  semantics.define<CmpIOp>(runCmpI);
  semantics.define<CmpFOp>(runCmpF);
  defineIntegers(semantics);
  defineFloats(semantics);
  defineCasts(semantics);
}
