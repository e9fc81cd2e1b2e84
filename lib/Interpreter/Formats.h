#pragma once

#include "Datum.h"

namespace tile::interpreter {

/// The numbers that `stored`, a tile of that type, stands for in a format.
Tile readAs(const Tile &stored, mlir::Type type, mlir::Type format);

} // namespace tile::interpreter
