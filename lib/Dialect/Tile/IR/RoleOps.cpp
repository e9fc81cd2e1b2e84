#include "tile/Dialect/Tile/IR/Ops.h"

using namespace mlir;
using namespace tile;

void ArefGetOp::build(OpBuilder &builder, OperationState &state, Value aref) {
  build(builder, state, builder.getType<LoanType>(),
        cast<ArefType>(aref.getType()).getPayload(), aref);
}
