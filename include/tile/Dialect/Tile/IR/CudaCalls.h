// What `tile.cuda_call` shares with the operation that it is lowered to.
#pragma once

#include "tile/Dialect/Tile/IR/Kernel.h"
#include "tile/Support/CudaFunction.h"

namespace tile {

mlir::LogicalResult verifyCudaCall(mlir::Operation *call,
                                   llvm::StringRef callee,
                                   mlir::FunctionType prototype);

template <typename Call>
CudaFunction calleeOf(Call call) {
  CudaFunction function{.name = call.getCallee().str(),
                        .source = call.getSource().str(),
                        .result = dtypeOf(call.getPrototype().getResult(0))};
  for (mlir::Type type : call.getPrototype().getInputs())
    function.parameters.push_back(dtypeOf(type));
  return function;
}

} // namespace tile
