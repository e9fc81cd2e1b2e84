// The `ptx` dialect: the instructions that NVVM lacks.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/OpImplementation.h"

#include "tile/Dialect/PTX/IR/Dialect.h.inc"

#define GET_OP_CLASSES
#include "tile/Dialect/PTX/IR/Ops.h.inc"
