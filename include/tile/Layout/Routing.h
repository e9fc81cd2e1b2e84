// Moving a tile's elements along an axis without shared memory.
//
// Say each of 16 lanes holds 4 neighbours of a row of 64, and position i wants
// the element at i ^ 9. Then register 0 of each lane comes from register 1 of
// the lane whose number differs in bit 1: one shuffle. For i ^ 1 no lane needs
// another, and registers are only renamed.
//
// There is no route if an element must change warps, or if lanes disagree on
// the register, as they do in a shift by 1.
#pragma once

#include "tile/Layout/Layout.h"

#include <map>

namespace tile {

/// Where one register comes from: the register at `offset` along the axis, in
/// the lane `lane & ~clear ^ flip`.
struct Route {
  int64_t offset = 0, clear = 0, flip = 0;

  bool staysInLane() const { return clear == 0 && flip == 0; }
};

/// By the offset, along the axis, of the register that each leads to.
using Routes = std::map<int64_t, Route>;

/// How position `i` of `to` gets position `positions[i]` of `from`. Any element
/// will do where that is negative.
std::optional<Routes> findRoutes(const Layout &from, const Layout &to, int axis,
                                 std::span<const int64_t> positions);

/// The layout of every `step`th element along the axis, `size` of them, that
/// leaves them with the threads that hold them. Threads left with none make
/// copies. Null if it would take more padding than elements.
std::optional<Layout> sliced(const Layout &layout, int axis, int64_t size,
                             int64_t step);

} // namespace tile
