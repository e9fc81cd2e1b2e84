#include "tile/Dialect/Tile/IR/CudaCalls.h"

#include "tile/Dialect/Tile/IR/Ops.h"

#include "llvm/Support/Regex.h"

using namespace mlir;
using namespace tile;

static LogicalResult verifyScalar(Operation *call, Type declared, Value value) {
  Type element = getElementTypeOrSelf(value);
  if (!isElementType(element) ||
      (isa<FloatType>(element) && element.getIntOrFloatBitWidth() < 32))
    return call->emitOpError()
           << "expected integers, 'f32' or 'f64', but got " << element;
  bool isUnsignedForm =
      element.isInteger() && !element.isInteger(1) &&
      declared.isUnsignedInteger(element.getIntOrFloatBitWidth());
  if (declared != element && !isUnsignedForm)
    return call->emitOpError() << "expected elements of " << declared
                               << ", as in the prototype, but got " << element;
  return success();
}

LogicalResult tile::verifyCudaCall(Operation *call, StringRef callee,
                                   FunctionType prototype) {
  // The name is pasted into C++.
  static const llvm::Regex qualifiedName(
      "^[A-Za-z_][A-Za-z0-9_]*(::[A-Za-z_][A-Za-z0-9_]*)*$");
  if (!qualifiedName.match(callee))
    return call->emitOpError()
           << "expected the name of a C++ function, but got '" << callee << "'";

  unsigned count = call->getNumOperands();
  if (count < 1 || count > CudaFunction::mostParameters)
    return call->emitOpError()
           << "expected 1 to " << CudaFunction::mostParameters
           << " operands, but got " << count;
  if (prototype.getNumInputs() != count || prototype.getNumResults() != 1)
    return call->emitOpError()
           << "expected a prototype with " << count
           << " parameters and one result, but got " << prototype;
  for (auto [type, operand] :
       llvm::zip_equal(prototype.getInputs(), call->getOperands()))
    if (failed(verifyScalar(call, type, operand)))
      return failure();
  return verifyScalar(call, prototype.getResult(0), call->getResult(0));
}

LogicalResult CudaCallOp::verify() {
  for (Type type : getOperandTypes())
    if (shapeOf(type) != shapeOf(getType()))
      return emitOpError() << "expected operands of the shape of " << getType()
                           << ", but got " << type;
  return verifyCudaCall(*this, getCallee(), getPrototype());
}
