// The operations of ComputeOps.td. Sums may take any order, so these take the
// most accurate: they add in 64 bits and round once, at the end.

#include "Formats.h"
#include "RowProduct.h"
#include "Semantics.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <cfloat>
#include <cmath>

using namespace mlir;
using namespace tile;
using namespace tile::interpreter;

/// Adds the product to `sums`, which are yet to be narrowed.
static void addProduct(Tile &sums, MatmulOp op, Frame &frame) {
  int64_t columns = op.getType().getDimSize(1);
  int64_t depth = op.getLhs().getType().getDimSize(1);
  Tile lhs =
      readAs(frame.tile(op.getLhs()), op.getLhs().getType(), op.getLhsFormat());
  Tile rhs =
      readAs(frame.tile(op.getRhs()), op.getRhs().getType(), op.getRhsFormat());
  auto addRow = op.getLhsFormat().isInteger() ? addIntegerRow : addFloatRow;
  for (int64_t m = 0; m < op.getType().getDimSize(0); ++m)
    addRow(&sums[m * columns], lhs.begin() + m * depth, rhs.begin(), depth,
           columns);
}

static void addScaledProduct(Tile &sums, MatmulOp op, Frame &frame) {
  Tile terms(op.getType(), {});
  addProduct(terms, op, frame);
  if (op.getLhsFormat().isInteger())
    for (Element &term : terms)
      term.real = static_cast<int32_t>(term.integer);
  for (Value scale : op.getScales())
    for (auto [term, factor] : llvm::zip_equal(terms, frame.tile(scale)))
      term.real *= factor.real;
  for (auto [sum, term] : llvm::zip_equal(sums, terms))
    sum.real += term.real;
}

static void runMatmul(MatmulOp op, Frame &frame) {
  Tile result(op.getType());
  llvm::copy(frame.tile(op.getAccumulator()), result.begin());
  if (op.getScales().empty())
    addProduct(result, op, frame);
  else
    addScaledProduct(result, op, frame);
  Format(op.getType()).narrow(result);
  frame[op] = std::move(result);
}

static void runReduce(ReduceOp op, Frame &frame) {
  ArrayRef<int64_t> shape = op.getSource().getType().getShape();
  int64_t size = shape[op.getAxis()];
  int64_t stride = computeStrides(shape)[op.getAxis()];
  const Tile &source = frame.tile(op.getSource());
  Combiner combiner = op.getCombiner();
  Format format(op.getType());

  Tile result(op.getType());
  for (int64_t i = 0; i < result.size(); ++i) {
    int64_t first = i / stride * stride * size + i % stride;
    Element total = source[first];
    for (int64_t k = 1; k < size; ++k)
      total = combine(combiner, format, total, source[first + k * stride]);
    result[i] = total;
  }
  format.narrow(result);
  frame[op] = std::move(result);
}

static uint64_t floorDivide(int64_t a, int64_t b) {
  if (b == 0)
    return 0;
  return b == -1 ? -uint64_t(a) : llvm::divideFloorSigned(a, b);
}

static void runFloorDiv(FloorDivOp op, Frame &frame) {
  if (op.getIsUnsigned())
    return map(op, frame, [](uint64_t a, uint64_t b) { return b ? a / b : 0; });
  map(op, frame, floorDivide);
}

static void runMod(ModOp op, Frame &frame) {
  if (op.getIsUnsigned())
    return map(op, frame, [](uint64_t a, uint64_t b) { return b ? a % b : 0; });
  map(op, frame,
      [](int64_t a, int64_t b) { return b ? a - b * floorDivide(a, b) : 0; });
}

static void runShift(ShiftOp op, Frame &frame) {
  switch (op.getKind()) {
  case ShiftKind::Left:
    return map(op, frame,
               [](uint64_t a, uint64_t n) { return n < 64 ? a << n : 0; });
  case ShiftKind::Right:
    return map(op, frame,
               [](int64_t a, uint64_t n) { return a >> (n < 64 ? n : 63); });
  case ShiftKind::RightUnsigned:
    return map(op, frame,
               [](uint64_t a, uint64_t n) { return n < 64 ? a >> n : 0; });
  }
}

static void runSaturate(SaturateOp op, Frame &frame) {
  int width = Format(op.getType()).width();
  __int128 least = op.getIsUnsigned() ? 0 : llvm::minIntN(width);
  __int128 most = least + llvm::maxUIntN(width);
  map(op, frame, [&](double a) {
    if (std::isnan(a))
      return uint64_t(0);
    auto whole = static_cast<__int128>(std::clamp(a, -0x1p64, 0x1p64));
    return static_cast<uint64_t>(std::clamp(whole, least, most));
  });
}

static double flush(double a) {
  return std::fabs(static_cast<float>(a)) < FLT_MIN ? std::copysign(0, a) : a;
}

static void runApprox(ApproxOp op, Frame &frame) {
  map(op, frame, [function = op.getFunction()](double a) {
    switch (function) {
    case Approximation::Exp2:
      return flush(std::exp2(a));
    case Approximation::Log2:
      return std::log2(flush(a));
    case Approximation::Reciprocal:
      return flush(1 / flush(a));
    case Approximation::Rsqrt:
      return 1 / std::sqrt(flush(a));
    case Approximation::Tanh:
      return std::tanh(a);
    }
    llvm_unreachable("every approximation is listed");
  });
}

void interpreter::defineCompute(Semantics &semantics) {
  semantics.define<MatmulOp>(runMatmul);
  semantics.define<ReduceOp>(runReduce);
  semantics.define<FloorDivOp>(runFloorDiv);
  semantics.define<ModOp>(runMod);
  semantics.define<ShiftOp>(runShift);
  semantics.define<SaturateOp>(runSaturate);
  semantics.define<ApproxOp>(runApprox);
}
