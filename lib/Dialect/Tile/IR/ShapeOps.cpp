#include "Verification.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace tile;

LogicalResult IotaOp::verify() {
  Type element = getType().getElementType();
  if (!isa<IntegerType>(element) || element.isInteger(1))
    return emitOpError() << "expected a tile of integers, but got " << element;
  return verifyAxis(*this, getAxisAttr().getInt(), getType().getRank());
}

LogicalResult BroadcastOp::verify() {
  ArrayRef<int64_t> from = getSource().getType().getShape();
  ArrayRef<int64_t> to = getType().getShape();
  if (from.size() != to.size())
    return emitOpError() << "expected a result of rank " << from.size()
                         << ", but got " << to.size();
  for (auto [axis, before, after] : llvm::enumerate(from, to))
    if (before != 1 && before != after)
      return emitOpError() << "expected axis " << axis
                           << " of the source to have size 1 or " << after
                           << ", but got " << before;
  return success();
}

LogicalResult ReshapeOp::verify() {
  int64_t count = getSource().getType().getNumElements();
  if (getType().getNumElements() != count)
    return emitOpError() << "expected a result of " << count
                         << " elements, but got " << getType().getNumElements();
  return success();
}

LogicalResult TransposeOp::verify() {
  ArrayRef<int64_t> shape = getSource().getType().getShape();
  auto axes = llvm::to_vector(llvm::seq<int64_t>(std::ssize(shape)));
  if (!std::ranges::is_permutation(axes, getPermutation()))
    return emitOpError() << "expected a permutation of [" << axes
                         << "], but got [" << getPermutation() << "]";
  return verifyShape(*this, "a result", getType(),
                     applyPermutation(shape, getPermutation()));
}

/// The result must be shaped as the source is, but for the axis.
template <typename Op>
static LogicalResult verifyAlongAxis(Op op) {
  SmallVector<int64_t> shape(op.getSource().getType().getShape());
  int64_t axis = op.getAxisAttr().getInt();
  if (failed(verifyAxis(op, axis, std::ssize(shape))))
    return failure();
  if (axis < op.getType().getRank())
    shape[axis] = op.getType().getDimSize(axis);
  return verifyShape(op, "a result", op.getType(), shape);
}

LogicalResult SliceOp::verify() { return verifyAlongAxis(*this); }

SmallVector<int64_t> SliceOp::getPositions() {
  int64_t size = getSource().getType().getDimSize(getAxis());
  return llvm::map_to_vector(
      llvm::seq<uint32_t>(getType().getDimSize(getAxis())),
      [&](uint32_t i) -> int64_t {
        uint32_t at = getStart() + getStep() * ((i & ~getClear()) ^ getFlip());
        return at < size ? int64_t{at} : -1;
      });
}

LogicalResult TakeOp::verify() {
  RankedTensorType positions = getPositions().getType();
  if (!positions.getElementType().isInteger(32))
    return emitOpError() << "expected positions of type 'i32', but got "
                         << positions.getElementType();
  return failure(
      failed(verifyAlongAxis(*this)) ||
      failed(verifyShape(*this, "positions", positions, getType().getShape())));
}

LogicalResult ItemOp::verify() {
  int64_t count = getSource().getType().getNumElements();
  if (count != 1)
    return emitOpError() << "expected a tile of 1 element, but got " << count;
  return success();
}
