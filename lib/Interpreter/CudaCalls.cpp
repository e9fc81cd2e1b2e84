#include "tile/Dialect/Tile/IR/CudaCalls.h"

#include "Semantics.h"
#include "tile/Interpreter/Twins.h"

using namespace mlir;
using namespace tile;
using namespace tile::interpreter;

static LogicalResult runCudaCall(CudaCallOp op, Frame &frame) {
  std::vector<Words> arguments;
  for (Value operand : op.getOperands()) {
    Format format(operand.getType());
    Words &words = arguments.emplace_back();
    for (Element element : frame.tile(operand))
      words.push_back(format.encode(element));
  }
  Result<Words> words = callTwin(calleeOf(op), arguments);
  if (!words)
    return frame.fail(op, words.error().message);

  Format format(op.getType());
  Tile result(op.getType());
  llvm::transform(*words, result.begin(), [&](uint64_t word) {
    return format.decode(word & format.mask());
  });
  frame[op] = std::move(result);
  return success();
}

void interpreter::defineCudaCalls(Semantics &semantics) {
  semantics.define<CudaCallOp>(runCudaCall);
}
