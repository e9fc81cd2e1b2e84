#include "tile/Dialect/PTX/IR/Ops.h"

using namespace mlir;
using namespace tile::ptx;

#include "tile/Dialect/PTX/IR/Dialect.cpp.inc"

void PTXDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "tile/Dialect/PTX/IR/Ops.cpp.inc"
      >();
}

#define GET_OP_CLASSES
#include "tile/Dialect/PTX/IR/Ops.cpp.inc"
