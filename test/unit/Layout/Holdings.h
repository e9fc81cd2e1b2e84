// What a layout means, spelled out element by element.
#pragma once

#include "tile/Layout/Layout.h"

#include <set>

namespace tile {

using Elements = std::set<Coordinates>;

/// For each thread, the elements that it holds.
using Holdings = std::vector<Elements>;

inline Holdings holdingsOf(const Layout &layout) {
  Holdings holdings;
  std::vector<Coordinates> offsets = layout.registerOffsets();
  for (int64_t warp = 0; warp < countOf(layout.getWarps()); ++warp)
    for (int64_t lane = 0; lane < countOf(layout.getLanes()); ++lane) {
      Coordinates a = positionOf(layout.getWarps(), warp, layout.rank());
      Coordinates b = positionOf(layout.getLanes(), lane, layout.rank());
      Elements &own = holdings.emplace_back();
      for (Coordinates element : offsets) {
        for (size_t axis = 0; axis < element.size(); ++axis)
          element[axis] += a[axis] + b[axis];
        own.insert(element);
      }
    }
  return holdings;
}

/// In row-major order.
inline std::vector<Coordinates> elementsOf(const Coordinates &shape) {
  std::vector<Coordinates> elements = {{}};
  for (int64_t size : shape) {
    std::vector<Coordinates> longer;
    for (const Coordinates &prefix : elements)
      for (int64_t index = 0; index < size; ++index)
        longer.emplace_back(prefix).push_back(index);
    elements = std::move(longer);
  }
  return elements;
}

} // namespace tile
