// The compiler, for callers that know nothing of MLIR. Each function takes the
// text of a `tile` kernel or of a thread-level module, and may be called from
// any thread. Messages call the text `name` where it has no locations.
#pragma once

#include "tile/Artifact/Artifact.h"
#include "tile/Compiler/Options.h"
#include "tile/Runtime/Cache.h"
#include "tile/Support/Export.h"
#include "tile/Support/Result.h"

#include <string>
#include <string_view>

namespace tile {

TILE_EXPORT Result<Artifact> compile(std::string_view ir,
                                     const Options &options,
                                     std::string_view name = "<kernel>");

/// `compile`, through the process's cache and `cacheDirectory()`. With no
/// `warn`, a warning goes to standard error.
TILE_EXPORT Result<SharedArtifact>
compileCached(std::string_view ir, const Options &options,
              const WarningHandler &warn = {});

/// The optimized LLVM IR from which `compile` would generate code.
TILE_EXPORT Result<std::string>
compileToLLVM(std::string_view ir, const Options &options,
              std::string_view name = "<kernel>",
              std::vector<std::string> *remarks = nullptr);

/// Differs between any two builds that differ, wherever they are installed.
TILE_EXPORT const std::string &compilerIdentity();

/// The path and the version of the program that `compile` would now use to make
/// a binary, for a person to read. Empty if there is none.
TILE_EXPORT Result<std::string> describeAssembler(const Options &options);

/// Adds a directory in which to look for `ptxas`, beside PATH, CUDA_HOME and
/// /usr/local/cuda. Python names the `bin` of PyPI's nvidia-cuda-nvcc.
TILE_EXPORT void addAssemblerDirectory(std::string directory);

} // namespace tile
