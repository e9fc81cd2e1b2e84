// What a framework must know of a kernel, beyond its signature, to keep its own
// promises about gradients and about giving the same bits on every run.
#pragma once

#include "tile/Support/Export.h"
#include "tile/Support/Result.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tile {

struct Effects {
  /// The indices of the arrays whose elements it reads, and not just extents.
  std::vector<size_t> read;
  /// Where an atomic makes the result depend on the order of items, and how.
  std::optional<std::string> orderDependence;
};

/// Takes the text of a module with one kernel.
TILE_EXPORT Result<Effects> effectsOf(std::string_view ir);

} // namespace tile
