// Integers and floats of a few bits, and their way to pairs of 16-bit floats.
//
// No conversion instruction is needed. In the fraction of a float whose last
// place is 1, an integer x reads as 128 + x (in bf16), so a mask and a packed
// subtraction convert two at once:
//
//   (word & 0x000f000f ^ 0x43004300) - (128, 128)
//
// Fields that are not 16 bits apart are first brought there by moving bytes.

#include "tile/Conversion/TileGPUToThreads/Lowerings.h"
#include "tile/Conversion/TileGPUToThreads/Words.h"

#include "mlir/IR/Matchers.h"

#include <cmath>

using namespace mlir;
using namespace tile;
using namespace tile::gpu;
using namespace tile::threads;

namespace {
/// Some bits of an `i32`.
struct Field {
  Value word;
  int64_t offset, bits;
  bool isSigned;
};
} // namespace

static Value extract(ThreadBuilder &builder, const Field &field) {
  Value top = builder.make<arith::ShLIOp>(
      field.word, builder.i32(32 - field.offset - field.bits));
  Value down = builder.i32(32 - field.bits);
  return builder.make<arith::TruncIOp>(
      builder.getI8Type(),
      field.isSigned ? builder.make<arith::ShRSIOp>(top, down).getResult()
                     : builder.make<arith::ShRUIOp>(top, down).getResult());
}

/// The inverse of `extract`.
static std::optional<Field> matchField(Value byte) {
  auto truncation = byte.getDefiningOp<arith::TruncIOp>();
  Operation *shift = truncation ? truncation.getIn().getDefiningOp() : nullptr;
  if (!isa_and_present<arith::ShRSIOp, arith::ShRUIOp>(shift))
    return std::nullopt;
  auto top = shift->getOperand(0).getDefiningOp<arith::ShLIOp>();
  APInt up, down;
  if (!top || !top.getType().isInteger(32) ||
      !matchPattern(top.getRhs(), m_ConstantInt(&up)) ||
      !matchPattern(shift->getOperand(1), m_ConstantInt(&down)) ||
      down.ule(24) || down.uge(32) || up.ugt(down))
    return std::nullopt;
  return Field{top.getLhs(), (down - up).getSExtValue(),
               32 - down.getSExtValue(), isa<arith::ShRSIOp>(shift)};
}

/// Where the bits of a byte, read as signed or not, come from.
static Field fieldOf(ThreadBuilder &builder, Value byte, bool isSigned) {
  if (std::optional<Field> field = matchField(byte);
      field && (isSigned || !field->isSigned))
    return *field;
  if (std::optional<WordPlace> place = placeOf(builder, byte))
    return {place->word, place->bit, 8, isSigned};
  return {builder.make<arith::ExtUIOp>(builder.getI32Type(), byte), 0, 8,
          isSigned};
}

/// Layouts were chosen so that a thread's bytes, in the order of its registers,
/// hold just its own elements.
static void lowerUnpack(ThreadBuilder &builder, UnpackOp op) {
  Values words = wordsOf(builder, builder.elementsOf(op.getSource())), results;
  int64_t bits = op.getBitsAttr().getInt();
  for (int64_t index : llvm::seq(countOf(layoutOf(op).getRegisters()))) {
    int64_t number = index * bits / 32;
    Field field{words[number], index * bits % 32, bits, !op.getIsUnsigned()};
    if (field.offset + bits > 32) {
      field.word = builder.make<LLVM::FshrOp>(words[number + 1], field.word,
                                              builder.i32(16));
      field.offset -= 16;
    }
    results.push_back(extract(builder, field));
  }
  builder.define(results);
}

namespace {

/// A word with a field in each half.
class Halves {
public:
  /// Each field comes to start at most `slack` bits into its half.
  Halves(ThreadBuilder &builder, Type element, std::array<Field, 2> pair,
         int64_t slack)
      : builder(builder), element(element), fields(pair) {
    std::array<int32_t, 4> bytes;
    for (auto [half, field] : llvm::enumerate(fields)) {
      auto byte = static_cast<int32_t>(field.offset / 8);
      bytes[2 * half] = static_cast<int32_t>(4 * half) + byte;
      bytes[2 * half + 1] = bytes[2 * half] + (byte < 3);
      // Few distinct shifts leave few to be done.
      int64_t kept = field.offset % 8 % (slack + 1);
      field.word = builder.createOrFold<arith::ShRUIOp>(
          field.word, builder.i32(field.offset % 8 - kept));
      field.offset = kept;
    }
    word = pickBytes(builder, fields[0].word, fields[1].word, bytes);
  }

  /// A word with what `make` gives for each field in that field's half.
  Value constant(function_ref<int64_t(const Field &)> make) const {
    return builder.i32(
        static_cast<int32_t>(make(fields[0]) | make(fields[1]) << 16));
  }
  Value constant(int64_t half) const {
    return constant([&](const Field &) { return half; });
  }

  Value masked(Value mask, int64_t shift = 0) const {
    return builder.make<arith::AndIOp>(
        builder.createOrFold<arith::ShLIOp>(word, builder.i32(shift)), mask);
  }

  Value asFloats(Value bits) const {
    return builder.make<LLVM::BitcastOp>(VectorType::get(2, element), bits);
  }

  /// One instruction can do both, but has room for only one constant, and an
  /// assembler keeps the other in a register only if it cannot tell its value.
  Value flipped(Value mask, Value flips) const {
    Value zero = builder.divide(builder.role.warp, 1 << 16);
    mask = builder.add(mask, zero);
    return asFloats(builder.make<arith::XOrIOp>(masked(mask), flips));
  }

private:
  ThreadBuilder &builder;
  Type element;
  std::array<Field, 2> fields;
  Value word;
};

} // namespace

static int64_t fractionBits(Type half) { return half.isF16() ? 10 : 7; }
static int64_t biasOf(Type half) { return half.isF16() ? 15 : 127; }

static int64_t powerOfTwo(int64_t exponent, Type half) {
  return (biasOf(half) + exponent) << fractionBits(half);
}

/// A byte has one bit more than the fraction of a bf16. That bit goes into the
/// exponent of the number that is subtracted, and makes its 128 a 256.
static Value widenBytes(ThreadBuilder &builder, Type element,
                        const std::array<Field, 2> &fields) {
  Halves halves(builder, element, fields, /*slack=*/0);
  int64_t base = powerOfTwo(7, element), top = 0x80;
  Value value = builder.make<arith::SubFOp>(
      halves.flipped(halves.constant(top - 1), halves.constant(base)),
      halves.flipped(halves.constant(top),
                     halves.constant(fields[0].isSigned ? base : base | top)));
  if (fields[0].isSigned)
    return value;
  return builder.make<arith::AddFOp>(value,
                                     halves.asFloats(halves.constant(base)));
}

static Value widenIntegers(ThreadBuilder &builder, Type element,
                           const std::array<Field, 2> &fields) {
  int64_t slack = fractionBits(element) - fields[0].bits;
  if (slack < 0)
    return widenBytes(builder, element, fields);
  Halves halves(builder, element, fields, slack);
  Value mask = halves.constant([](const Field &field) {
    return ((1 << field.bits) - 1) << field.offset;
  });
  // Flipping the sign adds what makes every value positive.
  Value zero = halves.constant([&](const Field &field) {
    return powerOfTwo(fractionBits(element) - field.offset, element) |
           int64_t{field.isSigned} << (field.offset + field.bits - 1);
  });
  return builder.make<arith::SubFOp>(halves.flipped(mask, zero),
                                     halves.asFloats(zero));
}

template <typename Op>
static bool widensBytesToHalves(Op op) {
  return isTile(op) && getElementTypeOrSelf(op.getIn()).isInteger(8) &&
         elementBytes(op.getType()) == 2;
}

template <typename Op>
static void lowerIntegerWidening(ThreadBuilder &builder, Op op) {
  bool isSigned = std::is_same_v<Op, arith::SIToFPOp>;
  builder.define(mapPairs(
      builder, builder.elementsOf(op.getIn()), [&](Value low, Value high) {
        return widenIntegers(builder, getElementTypeOrSelf(op.getType()),
                             {fieldOf(builder, low, isSigned),
                              fieldOf(builder, high, isSigned)});
      }));
}

static bool decodesFloat4(DecodeOp op) { return !isFloat8(op.getFormat()); }

/// With its sign, exponent and fraction in their places, a code is off by the
/// difference of the biases.
static void lowerFloat4(ThreadBuilder &builder, DecodeOp op) {
  Type element = getElementTypeOrSelf(op.getType());
  int64_t shift = fractionBits(element) - 1;
  auto codeOf = [&](Value byte) {
    Field field = fieldOf(builder, byte, /*isSigned=*/false);
    return field.bits >= 4
               ? field
               : Field{builder.make<arith::ExtUIOp>(builder.getI32Type(), byte),
                       0, 8, false};
  };
  builder.define(mapPairs(
      builder, builder.elementsOf(op.getSource()), [&](Value low, Value high) {
        Halves halves(builder, element, {codeOf(low), codeOf(high)}, 0);
        Value bits = builder.make<arith::OrIOp>(
            halves.masked(halves.constant(7 << shift), shift),
            halves.masked(halves.constant(0x8000), 12));
        return builder.make<arith::MulFOp>(
            halves.asFloats(bits), halves.asFloats(halves.constant(powerOfTwo(
                                       biasOf(element) - 1, element))));
      }));
}

template <typename Op>
static bool computesOnHalves(Op op) {
  return isTile(op) && elementBytes(op.getType()) == 2;
}

template <typename Op>
static void lowerPairwise(ThreadBuilder &builder, Op op) {
  Values left = builder.elementsOf(op.getLhs()),
         right = builder.elementsOf(op.getRhs());
  right.push_back(right.back());
  ArrayRef<Value> rest = right;
  builder.define(mapPairs(builder, left, [&](Value low, Value high) {
    Value other = builder.gather(rest.take_front(2));
    rest = rest.drop_front(2);
    return builder.make<Op>(builder.gather({low, high}), other);
  }));
}

void threads::addPackedLowerings(Lowerings &lowerings) {
  lowerings.add(lowerUnpack);
  lowerings.add(lowerFloat4, decodesFloat4);
  lowerings.add(lowerIntegerWidening<arith::SIToFPOp>,
                widensBytesToHalves<arith::SIToFPOp>);
  lowerings.add(lowerIntegerWidening<arith::UIToFPOp>,
                widensBytesToHalves<arith::UIToFPOp>);
  lowerings.add(lowerPairwise<arith::AddFOp>, computesOnHalves<arith::AddFOp>);
  lowerings.add(lowerPairwise<arith::SubFOp>, computesOnHalves<arith::SubFOp>);
  lowerings.add(lowerPairwise<arith::MulFOp>, computesOnHalves<arith::MulFOp>);
}
