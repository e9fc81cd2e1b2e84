// What the compiler decided for a kernel, as data for `compiled.explain`.
#pragma once

#include "tile/Artifact/Artifact.h"
#include "tile/Compiler/Options.h"
#include "tile/Support/Export.h"
#include "tile/Support/Result.h"

#include <string>
#include <string_view>

namespace tile {

/// Lowers `ir` once more and watches. `artifact` is what it compiled to with
/// those options. The result is a JSON object:
///
///   name, parameters   of the kernel
///   lines              the source positions that its operations come from
///   passes             each one's name and summary, and the IR if it changed
///   grids              for each launch: its roles with their loops, rings,
///                      buffers, layouts, notes on source lines, and occupancy
TILE_EXPORT Result<std::string>
explain(std::string_view ir, const Options &options, const Artifact &artifact);

} // namespace tile
