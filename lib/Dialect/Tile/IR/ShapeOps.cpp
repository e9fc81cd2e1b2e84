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

LogicalResult ItemOp::verify() {
  int64_t count = getSource().getType().getNumElements();
  if (count != 1)
    return emitOpError() << "expected a tile of 1 element, but got " << count;
  return success();
}
