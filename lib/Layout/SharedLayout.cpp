#include "tile/Layout/SharedLayout.h"

#include "tile/Support/Rounding.h"

#include <algorithm>
#include <numeric>

using namespace tile;

SharedLayout SharedLayout::rowMajor(std::span<const int64_t> shape) {
  SharedLayout layout{{shape.begin(), shape.end()}, {}, shape.back()};
  layout.order.resize(shape.size());
  std::iota(layout.order.rbegin(), layout.order.rend(), 0);
  return layout;
}

SharedLayout SharedLayout::forExchange(std::span<const int64_t> shape,
                                       int64_t elementBytes) {
  SharedLayout layout = rowMajor(shape);
  int64_t line = lineBytes / elementBytes;
  if (layout.panel % line == 0 && layout.elementCount() > layout.panel) {
    layout.panel = line;
    layout.swizzleBytes = lineBytes;
  }
  return layout;
}

SharedLayout SharedLayout::swizzledPanels(Coordinates extents,
                                          int contiguousAxis, int64_t granule,
                                          int64_t elementBytes) {
  int64_t &width = extents[contiguousAxis];
  auto suits = [&](int64_t panel) {
    return granule % panel == 0 && 4 * roundUp(width, panel) <= 5 * width;
  };
  int64_t bytes = lineBytes;
  while (bytes > 2 * chunkBytes && !suits(bytes / elementBytes))
    bytes /= 2;

  int64_t panel = bytes / elementBytes;
  int rowAxis = 1 - contiguousAxis;
  width = roundUp(width, panel);
  extents[rowAxis] = roundUp(extents[rowAxis], swizzleRows);
  return {extents, {contiguousAxis, rowAxis}, panel, bytes};
}

SharedLayout SharedLayout::flippedPanels(Coordinates extents, int depthAxis,
                                         int64_t elementBytes) {
  SharedLayout layout =
      swizzledPanels(extents, depthAxis, extents[depthAxis], elementBytes);
  // The lanes that go to the banks together must flip independent bits. These
  // do, for each access, with the 32 banks of gfx942 and the 64 of gfx950.
  if (layout.swizzleBytes == lineBytes)
    layout.flips = {1, 2, 4, 7, 2};
  else
    layout.flips = {5, 2, 7, 2};
  return layout;
}

bool SharedLayout::isValid() const {
  constexpr size_t mostFlips = 8;
  if (flips.size() > (swizzleBytes ? mostFlips : 0) ||
      std::ranges::any_of(flips, [](int64_t flip) {
        return flip < 0 || flip >= lineBytes / chunkBytes;
      }))
    return false;
  std::vector<int> axes(extents.size());
  std::iota(axes.begin(), axes.end(), 0);
  return !axes.empty() && std::ranges::is_permutation(order, axes) &&
         std::ranges::min(extents) > 0 && panel > 0 &&
         extents[contiguousAxis()] % panel == 0 &&
         (swizzleBytes == 0 || swizzleBytes == 32 || swizzleBytes == 64 ||
          swizzleBytes == lineBytes);
}

int64_t SharedLayout::elementCount() const {
  return std::reduce(extents.begin(), extents.end(), int64_t{1},
                     std::multiplies<>());
}

Coordinates SharedLayout::strides() const {
  Coordinates result(extents.size());
  int64_t stride = 1;
  for (int axis : order) {
    result[axis] = stride;
    stride *= axis == contiguousAxis() ? panel : extents[axis];
  }
  return result;
}

int64_t SharedLayout::offsetOf(std::span<const int64_t> position) const {
  Coordinates steps = strides();
  int64_t column = position[contiguousAxis()];
  int64_t offset = column / panel * panelStride() + column % panel;
  for (int axis : std::span(order).subspan(1))
    offset += position[axis] * steps[axis];
  return offset;
}

int64_t SharedLayout::bytes(int64_t elementBytes) const {
  return roundUp(elementCount() * elementBytes, alignment());
}

SharedLayout
SharedLayout::transposed(std::span<const int64_t> permutation) const {
  SharedLayout result = *this;
  for (size_t axis = 0; axis < permutation.size(); ++axis) {
    result.extents[axis] = extents[permutation[axis]];
    result.order[std::ranges::find(order, permutation[axis]) - order.begin()] =
        static_cast<int>(axis);
  }
  return result;
}
