#include "tile/Dialect/Tile/IR/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace tile;

#include "tile/Dialect/Tile/IR/Dialect.cpp.inc"
#include "tile/Dialect/Tile/IR/Enums.cpp.inc"
#include "tile/Dialect/Tile/IR/Interfaces.cpp.inc"

void TileDialect::initialize() {
  registerTypes();
  addOperations<
#define GET_OP_LIST
#include "tile/Dialect/Tile/IR/Ops.cpp.inc"
      >();
}

Operation *TileDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                            Type type, Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

static bool isPromise(NamedAttribute attribute) {
  return attribute.getName() == TileDialect::narrowAttr ||
         attribute.getName() == TileDialect::disjointAttr;
}

LogicalResult TileDialect::verifyOperationAttribute(Operation *op,
                                                    NamedAttribute attribute) {
  if (attribute.getName() == nameAttr)
    return op->emitError() << "expected '" << nameAttr
                           << "' on an argument, but got it on '"
                           << op->getName() << "'";
  // Any other name is the business of the later stage that attached it.
  if (!isPromise(attribute))
    return success();
  StringRef name = attribute.getName();
  if (!isa<FunctionOpInterface>(op))
    return op->emitError() << "expected '" << name
                           << "' on a function, but got it on '"
                           << op->getName() << "'";
  if (!isa<UnitAttr>(attribute.getValue()))
    return op->emitError() << "expected '" << name
                           << "' to have no value, but got "
                           << attribute.getValue();
  return success();
}

LogicalResult TileDialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                    unsigned index,
                                                    NamedAttribute attribute) {
  if (attribute.getName() != nameAttr)
    return op->emitError() << "expected '" << nameAttr << "' on argument "
                           << index << ", but got '"
                           << attribute.getName().getValue() << "'";
  if (!isa<StringAttr>(attribute.getValue()))
    return op->emitError() << "expected the name of argument " << index
                           << " to be a string, but got "
                           << attribute.getValue();
  return success();
}

/// The `Payload` directive has no syntax: the aref's type says it all.
static ParseResult parsePayload(OpAsmParser &, Type aref,
                                SmallVectorImpl<Type> &payload) {
  llvm::append_range(payload, cast<ArefType>(aref).getPayload());
  return success();
}

static void printPayload(OpAsmPrinter &, Operation *, Type, TypeRange) {}

#define GET_OP_CLASSES
#include "tile/Dialect/Tile/IR/Ops.cpp.inc"
