// The passes that spell operations out in simpler ones, shortly before layouts
// are assigned. Passes.td has their contracts.
#pragma once

#include "mlir/Pass/Pass.h"

namespace tile {

#define GEN_PASS_DECL
#include "tile/Dialect/Tile/Expansion/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "tile/Dialect/Tile/Expansion/Passes.h.inc"

} // namespace tile
