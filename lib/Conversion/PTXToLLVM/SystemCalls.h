// The functions that the driver provides to every kernel.
#pragma once

#include "tile/Dialect/PTX/IR/Ops.h"

#include "mlir/IR/PatternMatch.h"

namespace tile::ptx {

void convert(mlir::RewriterBase &rewriter, PrintOp op);
void convert(mlir::RewriterBase &rewriter, FailOp op);

} // namespace tile::ptx
