#pragma once

#include "mlir/IR/DialectRegistry.h"

namespace tile {

/// Every dialect that appears between a kernel and its thread-level code.
void registerDialects(mlir::DialectRegistry &registry);

/// Makes each pass and pipeline available by its flag.
void registerPasses();

} // namespace tile
