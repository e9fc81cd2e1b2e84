// The operations of FormatOps.td, on LLVM's own definitions of the formats.

#include "Formats.h"
#include "Semantics.h"

#include <bit>
#include <cmath>

using namespace mlir;
using namespace tile;
using namespace tile::interpreter;

static double truncateToTensorFloat(double value) {
  constexpr uint32_t dropped = (1 << 13) - 1;
  return std::bit_cast<float>(
      std::bit_cast<uint32_t>(static_cast<float>(value)) & ~dropped);
}

Tile interpreter::readAs(const Tile &stored, Type type, Type format) {
  if (format == getElementTypeOrSelf(type) || format.isSignedInteger())
    return stored;

  std::array<Element, 256> values;
  for (auto [code, value] : llvm::enumerate(values)) {
    value.integer = static_cast<int64_t>(code);
    if (auto real = dyn_cast<FloatType>(format); real && isSmallFloat(real))
      value.real = APFloat(real.getFloatSemantics(),
                           APInt(8, code).trunc(real.getWidth()))
                       .convertToDouble();
  }
  Tile result(type);
  llvm::transform(stored, result.begin(), [&](Element element) {
    return format.isTF32()
               ? Element{.real = truncateToTensorFloat(element.real)}
               : values[element.integer & 0xff];
  });
  return result;
}

static void runDecode(DecodeOp op, Frame &frame) {
  frame[op] = readAs(frame.tile(op.getSource()), op.getSource().getType(),
                     op.getFormat());
}

static void runEncode(EncodeOp op, Frame &frame) {
  const llvm::fltSemantics &format = op.getFormat().getFloatSemantics();
  double largest = APFloat::getLargest(format).convertToDouble();
  uint64_t sign = uint64_t{1} << (op.getFormat().getWidth() - 1);
  bool hasNegativeZero = APFloat::getZero(format, true).isNegative();
  map(op, frame, [&](double a) {
    if (std::isnan(a))
      return hasNegativeZero ? sign - 1 : sign;
    APFloat value(std::clamp(a, -largest, largest));
    bool isInexact = false;
    value.convert(format, APFloat::rmNearestTiesToEven, &isInexact);
    return value.bitcastToAPInt().getZExtValue();
  });
}

static void runUnpack(UnpackOp op, Frame &frame) {
  const Tile &bytes = frame.tile(op.getSource());
  int64_t bits = op.getBitsAttr().getInt();
  Tile result(op.getType());
  for (int64_t i = 0; i < result.size(); ++i) {
    int64_t first = i * bits, last = first + bits - 1;
    uint64_t window = (bytes[first / 8].integer & 0xff) |
                      (bytes[last / 8].integer & 0xff) << 8;
    uint64_t field = window >> first % 8 & llvm::maxUIntN(bits);
    result[i].integer = op.getIsUnsigned() ? static_cast<int64_t>(field)
                                           : llvm::SignExtend64(field, bits);
  }
  frame[op] = std::move(result);
}

void interpreter::defineFormats(Semantics &semantics) {
  semantics.define<DecodeOp>(runDecode);
  semantics.define<EncodeOp>(runEncode);
  semantics.define<UnpackOp>(runUnpack);
}
