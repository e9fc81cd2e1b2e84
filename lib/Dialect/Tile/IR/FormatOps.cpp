#include "Verification.h"

using namespace mlir;
using namespace tile;

bool tile::isFloat8(Type type) {
  return isa<Float8E4M3FNType, Float8E5M2Type, Float8E4M3FNUZType,
             Float8E5M2FNUZType>(type);
}

bool tile::isSmallFloat(Type type) {
  return isFloat8(type) || isa<Float4E2M1FNType>(type);
}

LogicalResult UnpackOp::verify() {
  SmallVector<int64_t> shape(getSource().getType().getShape());
  int64_t bits = getBitsAttr().getInt(), row = 0;
  if (llvm::MulOverflow(shape.back(), int64_t{8}, row) || row % bits != 0)
    return emitOpError() << "expected rows that divide into runs of " << bits
                         << " bits, but got " << shape.back() << " bytes";
  shape.back() = row / bits;
  return verifyShape(*this, "a result", getType(), shape);
}
