#pragma once

#include "mlir/Pass/Pass.h"

namespace tile {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "tile/Conversion/PTXToLLVM/Passes.h.inc"

} // namespace tile
