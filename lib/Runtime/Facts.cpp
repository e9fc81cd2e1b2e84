#include "tile/Runtime/Facts.h"

#include "tile/Support/Concat.h"

#include <algorithm>

using namespace tile;

static constexpr int64_t unitBytes = 16;
static constexpr int64_t strideBytesLimit = int64_t{1} << 40;
static constexpr int64_t narrowLimit = int64_t{1} << 30;

/// Holds any product of an extent and a stride.
using Wide = __int128;

static int rankOf(const ArrayView &array) {
  return static_cast<int>(array.shape.size());
}

static uintptr_t addressOf(const ArrayView &array) {
  return reinterpret_cast<uintptr_t>(array.data);
}

static Wide strideBytesOf(const ArrayView &array, int axis) {
  return Wide{array.strides[axis]} * bytesOf(array.dtype);
}

static Wide magnitude(Wide value) { return value < 0 ? -value : value; }

bool tile::isEmpty(const ArrayView &array) {
  return std::ranges::find(array.shape, 0) != array.shape.end();
}

bool tile::strideMatters(const ArrayView &array, int axis) {
  return array.shape[axis] > 1 && !isEmpty(array);
}

static bool isContiguous(const ArrayView &array, int axis) {
  return array.strides[axis] == 1 || !strideMatters(array, axis);
}

static bool isAligned(const ArrayView &array, std::optional<int> contiguous) {
  if (isEmpty(array))
    return true;
  for (int axis = 0; axis < rankOf(array); ++axis) {
    if (axis == contiguous || array.shape[axis] == 1)
      continue;
    Wide stride = strideBytesOf(array, axis);
    if (stride <= 0 || stride >= strideBytesLimit || stride % unitBytes != 0)
      return false;
  }
  return addressOf(array) % unitBytes == 0;
}

static bool isWhole(const ArrayView &array, std::optional<int> contiguous) {
  return contiguous &&
         Wide{array.shape[*contiguous]} * bytesOf(array.dtype) % unitBytes == 0;
}

static std::optional<int> findContiguousAxis(const ArrayView &array) {
  int last = rankOf(array) - 1;
  for (int axis = last; axis >= 0; --axis)
    if (array.strides[axis] == 1 && strideMatters(array, axis))
      return axis;
  if (last >= 0 && isContiguous(array, last))
    return last;
  return std::nullopt;
}

ArrayFacts tile::factsOf(const ArrayView &array) {
  std::optional<int> axis = findContiguousAxis(array);
  return {.contiguousAxis = axis,
          .aligned = axis && isAligned(array, axis),
          .whole = isWhole(array, axis)};
}

static bool isNarrowArgument(const Argument &argument) {
  auto fits = [](int64_t value) { return magnitude(value) < narrowLimit; };
  if (const auto *array = std::get_if<ArrayView>(&argument))
    return std::ranges::all_of(array->shape, fits);
  const auto *integer = std::get_if<int64_t>(&argument);
  return !integer || fits(*integer);
}

bool tile::isNarrow(std::span<const Argument> arguments) {
  return std::ranges::all_of(arguments, isNarrowArgument);
}

//===----------------------------------------------------------------------===//
// Overlap, of arrays that are not empty
//===----------------------------------------------------------------------===//

/// From an axis's first element to its last. It stops at far more than any
/// memory holds, so that sums of these cannot overflow.
static Wide reachOf(const ArrayView &array, int axis) {
  constexpr Wide limit = Wide{1} << 80;
  return std::clamp(Wide{array.strides[axis]} * (array.shape[axis] - 1), -limit,
                    limit);
}

/// No, if each axis steps over all that the axes with shorter steps cover.
static bool mayOverlapItself(const ArrayView &array) {
  for (int axis = 0; axis < rankOf(array); ++axis) {
    Wide step = magnitude(array.strides[axis]), covered = 0;
    for (int inner = 0; inner < rankOf(array); ++inner)
      if (inner != axis && magnitude(array.strides[inner]) <= step)
        covered += magnitude(reachOf(array, inner));
    if (array.shape[axis] > 1 && step <= covered)
      return true;
  }
  return false;
}

namespace {
struct ByteRange {
  Wide begin, end;
};
} // namespace

/// The bytes that the array may touch, up to a multiple of `period` unless that
/// is 0. An axis that steps by such a multiple adds nothing.
static ByteRange footprint(const ArrayView &array, Wide period) {
  Wide base = addressOf(array);
  ByteRange range{base, base + bytesOf(array.dtype)};
  for (int axis = 0; axis < rankOf(array); ++axis) {
    Wide stride = strideBytesOf(array, axis);
    if (period == 0 || stride % period != 0)
      (stride < 0 ? range.begin : range.end) +=
          reachOf(array, axis) * bytesOf(array.dtype);
  }
  return range;
}

bool tile::mayOverlap(const ArrayView &first, const ArrayView &second) {
  ByteRange a = footprint(first, 0), b = footprint(second, 0);
  if (a.end <= b.begin || b.end <= a.begin)
    return false;

  // Slices such as x[:, :64] and x[:, 64:] interleave, but are apart modulo the
  // length of a row.
  for (int axis = 0; axis < rankOf(first); ++axis) {
    Wide period = magnitude(strideBytesOf(first, axis));
    if (period == 0)
      continue;
    a = footprint(first, period);
    b = footprint(second, period);
    Wide ahead = ((b.begin - a.begin) % period + period) % period;
    if (a.end - a.begin <= ahead && ahead + (b.end - b.begin) <= period)
      return false;
  }
  return true;
}

/// A written argument and one that it may overlap, which can be itself.
static std::optional<std::pair<size_t, size_t>>
findOverlap(std::span<const Argument> arguments,
            std::span<const Parameter> parameters) {
  auto occupied = [&](size_t index) {
    const auto *array = std::get_if<ArrayView>(&arguments[index]);
    return array && !isEmpty(*array) ? array : nullptr;
  };
  for (size_t i = 0; i < arguments.size(); ++i) {
    const ArrayView *written = parameters[i].written ? occupied(i) : nullptr;
    for (size_t j = 0; written && j < arguments.size(); ++j) {
      const ArrayView *other = occupied(j);
      if (other &&
          (i == j ? mayOverlapItself(*written) : mayOverlap(*written, *other)))
        return std::pair(i, j);
    }
  }
  return std::nullopt;
}

bool tile::isDisjoint(std::span<const Argument> arguments,
                      std::span<const Parameter> parameters) {
  return !findOverlap(arguments, parameters);
}

//===----------------------------------------------------------------------===//
// Checking against a signature
//===----------------------------------------------------------------------===//

/// What the array should be and is not; empty if nothing.
static std::string findFault(const Parameter &parameter,
                             const ArrayView &array) {
  const auto &[axis, aligned, whole] = parameter.facts;
  if (array.dtype != parameter.dtype)
    return concat("must have dtype ", nameOf(parameter.dtype), ", not ",
                  nameOf(array.dtype));
  if (rankOf(array) != parameter.rank)
    return concat("must have rank ", parameter.rank, ", not ", rankOf(array));
  if (array.strides.size() != array.shape.size() ||
      std::ranges::any_of(array.shape, [](int64_t size) { return size < 0; }))
    return "must have a stride and an extent of 0 or more for each axis";
  if (addressOf(array) % bytesOf(array.dtype) != 0 && !isEmpty(array))
    return "must start at a multiple of its element's size";
  if (axis && !isContiguous(array, *axis))
    return concat("must have stride 1 on axis ", *axis, ", not ",
                  array.strides[*axis]);
  if (aligned && !isAligned(array, axis))
    return "must have an address and outer strides that are positive "
           "multiples of 16 bytes";
  if (whole && axis && !isWhole(array, axis))
    return concat("must be a multiple of 16 bytes long on axis ", *axis,
                  ", not ", array.shape[*axis], " elements");
  return {};
}

static std::string findFault(const Parameter &parameter,
                             const Argument &argument) {
  if (const auto *array = std::get_if<ArrayView>(&argument))
    return parameter.isArray ? findFault(parameter, *array)
                             : "must be a scalar, not an array";
  if (parameter.isArray)
    return "must be an array, not a scalar";
  if (std::holds_alternative<double>(argument) && !isFloat(parameter.dtype))
    return "must be an integer, not a float";
  return {};
}

Status tile::checkArguments(const Signature &signature,
                            std::span<const Argument> arguments) {
  const std::vector<Parameter> &parameters = signature.parameters;
  if (arguments.size() != parameters.size())
    return Error{concat("the kernel takes ", parameters.size(),
                        " arguments, not ", arguments.size())};
  auto name = [&](size_t index) {
    return concat("argument '", parameters[index].name, '\'');
  };

  for (size_t i = 0; i < arguments.size(); ++i) {
    const Parameter &parameter = parameters[i];
    if (std::string fault = findFault(parameter, arguments[i]); !fault.empty())
      return Error{concat(name(i), ' ', fault)};
    bool counts = parameter.isArray || !isFloat(parameter.dtype);
    if (signature.narrow && counts && !isNarrowArgument(arguments[i]))
      return Error{concat(name(i), " must have ",
                          parameter.isArray ? "extents" : "a magnitude",
                          " below 2^30")};
  }
  if (!signature.disjoint)
    return Success{};
  if (auto overlap = findOverlap(arguments, parameters)) {
    auto [written, other] = *overlap;
    return Error{concat(name(written), " is written, and must not overlap ",
                        written == other ? "itself" : name(other))};
  }
  return Success{};
}
