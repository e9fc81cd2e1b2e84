// Precompiled.h for the libraries that know about GPUs. A change to these
// headers leaves the others built.
#pragma once

#include "Precompiled.h"

#include "tile/Dialect/TileGPU/IR/Ops.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
