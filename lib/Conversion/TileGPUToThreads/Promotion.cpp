#include "tile/Conversion/TileGPUToThreads/Promotion.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace tile;
using namespace tile::threads;

Promotion::Promotion(ThreadBuilder &builder, gpu::MmaOp op)
    : builder(builder), partType(productType(op.getLhsFormat())) {
  for (Value scale : op.getScales())
    scales.push_back(builder.elementsOf(scale));
}

Value Promotion::zero() const {
  return builder.make<arith::ConstantOp>(builder.getZeroAttr(partType));
}

Value Promotion::add(Value part, Value sum, int64_t number) const {
  if (partType != sum.getType())
    part = builder.make<arith::SIToFPOp>(sum.getType(), part);
  if (scales.empty())
    return builder.make<arith::AddFOp>(sum, part);
  // Scales that are broadcast repeat few values, so most products are shared.
  Value scale = scales.front()[number];
  for (const Values &further : llvm::drop_begin(scales))
    scale = builder.make<arith::MulFOp>(scale, further[number]);
  return builder.make<math::FmaOp>(part, scale, sum);
}
