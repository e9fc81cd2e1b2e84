#include "tile/Layout/Routing.h"

#include "tile/Support/Rounding.h"

#include <algorithm>

using namespace tile;

/// Where each number leads along the axis.
static Coordinates stepsAlong(const Digits &digits, int axis, size_t rank) {
  Coordinates steps;
  for (int64_t number = 0; number < countOf(digits); ++number)
    steps.push_back(positionOf(digits, number, rank)[axis]);
  return steps;
}

static bool agreeAcross(const Layout &a, const Layout &b, int axis) {
  for (int other = 0; other < static_cast<int>(a.rank()); ++other) {
    auto steps = [&](const Layout &layout) {
      return std::tuple(layout.getExtents()[other],
                        stepsAlong(layout.getLanes(), other, a.rank()),
                        stepsAlong(layout.getWarps(), other, a.rank()));
    };
    if (other != axis && steps(a) != steps(b))
      return false;
  }
  return true;
}

/// The number that holds `position` on the axis, and is like `number` in its
/// other digits.
static int64_t holderOf(int64_t position, const Digits &digits, int axis,
                        int64_t number) {
  int64_t weight = 1;
  for (const Digit &digit : digits) {
    if (digit.axis == axis)
      number += weight * (position / digit.stride % digit.radix -
                          number / weight % digit.radix);
    weight *= digit.radix;
  }
  return number;
}

namespace {
/// Finds the masks that take each lane to its source, bit by bit.
class LaneRule {
public:
  void add(int64_t lane, int64_t source) {
    kept &= ~(lane ^ source);
    flipped &= lane ^ source;
    zeros &= ~source;
    ones &= source;
  }

  std::optional<Route> routeFrom(int64_t offset) const {
    if (~(kept | flipped | zeros | ones))
      return std::nullopt;
    return Route{offset, ~(kept | flipped), ~kept & (flipped | ones)};
  }

private:
  int64_t kept = -1, flipped = -1, zeros = -1, ones = -1;
};
} // namespace

std::optional<Routes> tile::findRoutes(const Layout &from, const Layout &to,
                                       int axis,
                                       std::span<const int64_t> positions) {
  if (!agreeAcross(from, to, axis))
    return std::nullopt;
  auto along = [&](const Digits &digits) {
    return stepsAlong(digits, axis, from.rank());
  };
  Coordinates fromLanes = along(from.getLanes()), lanes = along(to.getLanes());
  Coordinates fromWarps = along(from.getWarps()), warps = along(to.getWarps());

  auto routeTo = [&](int64_t offset) -> std::optional<Route> {
    std::optional<int64_t> common;
    LaneRule rule;
    for (int64_t warp = 0; warp < std::ssize(warps); ++warp) {
      for (int64_t lane = 0; lane < std::ssize(lanes); ++lane) {
        int64_t at = warps[warp] + lanes[lane] + offset;
        if (at >= std::ssize(positions) || positions[at] < 0)
          continue;
        int64_t source = holderOf(positions[at], from.getLanes(), axis, lane);
        int64_t held = positions[at] - fromWarps[warp] - fromLanes[source];
        if (holderOf(positions[at], from.getWarps(), axis, warp) != warp ||
            held != common.value_or(held))
          return std::nullopt;
        common = held;
        rule.add(lane, source);
      }
    }
    return rule.routeFrom(common.value_or(0));
  };

  Routes routes;
  for (int64_t offset : along(to.getRegisters())) {
    if (routes.contains(offset))
      continue;
    std::optional<Route> route = routeTo(offset);
    if (!route)
      return std::nullopt;
    routes[offset] = *route;
  }
  return routes;
}

std::optional<Layout> tile::sliced(const Layout &layout, int axis, int64_t size,
                                   int64_t step) {
  int64_t covered = 1;
  auto thin = [&](const Digits &digits) {
    Digits result;
    for (Digit digit : digits) {
      if (digit.axis != axis) {
        result.push_back(digit);
        continue;
      }
      // A digit's low part may fall between the elements, and its high part
      // beyond them.
      int64_t low = 1, used = 1;
      while (low * digit.stride < step && digit.radix % (2 * low) == 0)
        low *= 2;
      int64_t stride = divideUp(low * digit.stride, step);
      int64_t radix = digit.radix / low;
      while (radix % used != 0 || (used < radix && used * stride < size))
        ++used;
      result.insert(result.end(), {{Digit::copies, low},
                                   {axis, used, stride},
                                   {Digit::copies, radix / used}});
      covered = used > 1 ? std::max(covered, used * stride) : covered;
    }
    return result;
  };
  Digits lanes = thin(layout.getLanes()), warps = thin(layout.getWarps());
  Coordinates extents = layout.getExtents();
  extents[axis] = roundUp(size, covered);
  if (extents[axis] > 2 * size)
    return std::nullopt;
  return Layout::create(extents, lanes, warps);
}
