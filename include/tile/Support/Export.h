#pragma once

/// Marks what libTileCompiler offers to the tools and to Python. Everything
/// else is hidden, MLIR and LLVM included, so that the library can share a
/// process with another copy of them.
#define TILE_EXPORT __attribute__((visibility("default")))
