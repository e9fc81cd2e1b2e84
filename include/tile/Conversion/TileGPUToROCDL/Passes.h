#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tile {

/// The function that a lowered module calls to print. It takes what C's printf
/// does.
inline constexpr llvm::StringLiteral printfSymbol = "tile.printf";

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tile/Conversion/TileGPUToROCDL/Passes.h.inc"

} // namespace tile
