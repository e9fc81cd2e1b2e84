#include "Footprint.h"

#include <algorithm>
#include <cstdlib>

using namespace tile::sim;

Footprint::Footprint(std::string name, const ArrayView &array, Use use)
    : use(use), name(std::move(name)),
      origin(reinterpret_cast<uint64_t>(array.data)), lowest(origin),
      run(bytesOf(array.dtype)) {
  std::vector<Axis> steps;
  for (size_t i = 0; i < array.shape.size(); ++i) {
    uint64_t extent = array.shape[i];
    uint64_t stride = std::abs(array.strides[i]) * run;
    if (extent == 0)
      return;
    if (array.strides[i] < 0)
      lowest -= (extent - 1) * stride;
    if (extent > 1 && stride > 0)
      steps.push_back({extent, stride, 0});
  }
  std::ranges::sort(steps, {}, &Axis::stride);
  span = run;
  for (Axis axis : steps) {
    axis.innerSpan = span;
    span += (axis.extent - 1) * axis.stride;
    if (axes.empty() && axis.stride <= run)
      run = span;
    else
      axes.insert(axes.begin(), axis);
  }
}

uint64_t Footprint::runAt(uint64_t offset, size_t axis) const {
  if (axis == axes.size())
    return offset < run ? run - offset : 0;
  // Only the axes of a view that interleaves with itself have a second try.
  auto [extent, stride, innerSpan] = axes[axis];
  for (uint64_t index = std::min(offset / stride, extent - 1) + 1; index--;) {
    uint64_t rest = offset - index * stride;
    if (rest >= innerSpan)
      break;
    if (uint64_t ahead = runAt(rest, axis + 1))
      return ahead;
  }
  return 0;
}

bool Footprint::covers(uint64_t address, uint64_t bytes) const {
  uint64_t offset = address - lowest;
  if (offset >= span)
    return false;
  for (uint64_t end = offset + bytes; offset < end;) {
    uint64_t ahead = runAt(offset, 0);
    if (ahead == 0)
      return false;
    offset += ahead;
  }
  return true;
}

uint64_t Footprint::distanceTo(uint64_t address) const {
  if (address < lowest)
    return lowest - address;
  return address - lowest < span ? 0 : address - lowest - span + 1;
}

bool Footprint::mayOverlap(const Footprint &other) const {
  return lowest < other.lowest + other.span && other.lowest < lowest + span;
}

std::string Footprint::describe(uint64_t address) const {
  return "byte " + std::to_string(static_cast<int64_t>(address - origin)) +
         " of '" + name + "'";
}
