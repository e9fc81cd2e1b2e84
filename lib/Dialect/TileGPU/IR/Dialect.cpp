#include "tile/Dialect/TileGPU/IR/Ops.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tile;
using namespace tile::gpu;

#include "tile/Dialect/TileGPU/IR/Dialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "tile/Dialect/TileGPU/IR/Types.cpp.inc"

void TileGPUDialect::initialize() {
  registerAttributes();
  addTypes<CursorType>();
  addOperations<
#define GET_OP_LIST
#include "tile/Dialect/TileGPU/IR/Ops.cpp.inc"
      >();
}

/// The `SameTypes` directive has no syntax: it repeats types already given.
static ParseResult parseSameTypes(OpAsmParser &, ArrayRef<Type> given,
                                  SmallVectorImpl<Type> &repeated) {
  llvm::append_range(repeated, given);
  return success();
}

static void printSameTypes(OpAsmPrinter &, Operation *, TypeRange, TypeRange) {}

#define GET_OP_CLASSES
#include "tile/Dialect/TileGPU/IR/Ops.cpp.inc"
