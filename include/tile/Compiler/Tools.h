// The bodies of the command-line tools, which live in libTileCompiler so that
// an installation holds LLVM once.
#pragma once

#include "tile/Support/Export.h"

namespace tile {

TILE_EXPORT int optMain(int argc, char **argv);
TILE_EXPORT int runMain(int argc, char **argv);
TILE_EXPORT int translateMain(int argc, char **argv);

} // namespace tile
