#include "Verification.h"

using namespace mlir;
using namespace tile;

LogicalResult MatmulOp::verify() {
  for (Type type : getOperandTypes())
    if (shapeOf(type).size() != 2)
      return emitOpError() << "expected tiles of rank 2, but got " << type;

  RankedTensorType lhs = getLhs().getType(), rhs = getRhs().getType();
  if (lhs.getDimSize(1) != rhs.getDimSize(0))
    return emitOpError() << "expected a right operand of " << lhs.getDimSize(1)
                         << " rows, but got " << rhs.getDimSize(0);

  Type sum = lhs.getElementType();
  if (sum.isF16() || sum.isBF16())
    sum = Float32Type::get(getContext());
  if (sum.getIntOrFloatBitWidth() < 32)
    return emitOpError()
           << "expected operands of floats, 'i32' or 'i64', but got " << sum;
  if (getType().getElementType() != sum)
    return emitOpError() << "expected an accumulator of " << sum << ", but got "
                         << getType().getElementType();
  return verifyShape(*this, "an accumulator", getType(),
                     {lhs.getDimSize(0), rhs.getDimSize(1)});
}

LogicalResult ReduceOp::verify() {
  SmallVector<int64_t> shape(getSource().getType().getShape());
  if (failed(verifyAxis(*this, getAxisAttr().getInt(), std::ssize(shape))) ||
      failed(verifyCombiner(*this, getCombiner(), getType().getElementType())))
    return failure();
  shape[getAxis()] = 1;
  return verifyShape(*this, "a result", getType(), shape);
}
