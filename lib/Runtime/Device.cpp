#include "tile/Runtime/Device.h"

#include "Evaluation.h"
#include "tile/Artifact/MapMoves.h"
#include "tile/Runtime/Facts.h"
#include "tile/Support/Concat.h"

#include <algorithm>
#include <limits>

using namespace tile;

/// The bulk copy engine addresses, and clips stores, in units of this size.
static constexpr int64_t unitBytes = 16;
static constexpr int64_t strideBytesLimit = int64_t{1} << 40;
static constexpr int64_t maxMapExtent = int64_t{1} << 32;

/// A legal stride for an axis that never moves: what a dense array would have.
static uint64_t denseStride(const ResolvedTensorMap &map, int axis) {
  __int128 bytes = __int128{map.strideBytes[axis - 1]} * map.extents[axis - 1];
  bytes = std::min<__int128>(bytes, strideBytesLimit - unitBytes);
  return (static_cast<uint64_t>(bytes) + unitBytes - 1) / unitBytes * unitBytes;
}

/// Fills in the base, extents and strides, or says what stands in the way.
static Status describeElements(const TensorMap &map, const ArrayView &array,
                               const Evaluation &values,
                               ResolvedTensorMap &resolved) {
  int64_t elementBytes = bytesOf(array.dtype);
  resolved.base = array.data;
  if (reinterpret_cast<uintptr_t>(array.data) % unitBytes != 0)
    return Error{"its address is not a multiple of 16 bytes"};
  for (int i = 0; i < resolved.rank; ++i) {
    int axis = map.axes[i].arrayAxis;
    if (axis < 0) {
      resolved.extents[i] = std::min(values[map.axes[i].extent], moveExtent);
      resolved.strideBytes[i] = uint64_t{1} << -axis;
      continue;
    }
    int64_t extent = std::min(values[map.axes[i].extent], array.shape[axis]);
    if (extent > maxMapExtent)
      return Error{concat("axis ", axis, " is longer than 2^32")};
    resolved.extents[i] = extent;

    int64_t stride = array.strides[axis];
    if (!strideMatters(array, axis))
      resolved.strideBytes[i] = i ? denseStride(resolved, i) : elementBytes;
    else if (i == 0 ? stride == 1
                    : stride > 0 && stride < strideBytesLimit / elementBytes &&
                          stride * elementBytes % unitBytes == 0)
      resolved.strideBytes[i] = stride * elementBytes;
    else
      return Error{concat("axis ", axis, " has stride ", stride)};
  }
  return Success{};
}

static Result<ResolvedTensorMap> resolve(const TensorMap &map,
                                         const LaunchPlan &plan,
                                         Evaluation &values, Device &device) {
  const ArrayView &array = values.array(map.array);
  ResolvedTensorMap resolved{.dtype = array.dtype,
                             .rank = static_cast<int>(map.axes.size()),
                             .swizzleBytes = map.swizzleBytes};
  bool hasElements = !isEmpty(array);
  for (int i = 0; i < resolved.rank; ++i) {
    resolved.box[i] = map.axes[i].box;
    hasElements &= values[map.axes[i].extent] > 0;
  }

  if (hasElements) {
    Status described = describeElements(map, array, values, resolved);
    if (described)
      return resolved;
    const std::vector<Parameter> &parameters = plan.signature.parameters;
    std::string name =
        map.array < parameters.size()
            ? concat("argument '", parameters[map.array].name, '\'')
            : "scratch";
    return Error{concat("the bulk copy engine cannot address ", name, ": ",
                        described.error().message)};
  }

  // The hardware has no empty map. One element stands in: a zero to load, or a
  // place that nothing reads to store to.
  Result<void *> standIn = device.borrow(unitBytes, /*zeroed=*/!map.forStore);
  if (!standIn)
    return standIn.error();
  resolved.base = *standIn;
  std::fill_n(resolved.extents.begin(), resolved.rank, 1);
  std::fill_n(resolved.strideBytes.begin(), resolved.rank, unitBytes);
  resolved.strideBytes[0] = bytesOf(array.dtype);
  return resolved;
}

static int clusterSizeOf(const KernelPlan &kernel, const Evaluation &values) {
  return kernel.clustered && values[*kernel.clustered] == 0
             ? 1
             : kernel.clusterSize;
}

static Status checkLaunchable(const LaunchPlan &plan,
                              const Evaluation &values) {
  for (const Guard &guard : plan.guards)
    if (values[guard.condition] == 0)
      return Error{guard.message};
  for (const KernelPlan &kernel : plan.kernels) {
    int64_t blocks = values[kernel.blocks];
    if (blocks > std::numeric_limits<int32_t>::max())
      return Error{concat("kernel '", kernel.symbol, "' needs ", blocks,
                          " blocks, and a launch has at most 2^31 - 1")};
    if (blocks > 0 && blocks % clusterSizeOf(kernel, values) != 0)
      return Error{concat("kernel '", kernel.symbol, "' needs ", blocks,
                          " blocks, which do not form clusters of ",
                          kernel.clusterSize)};
  }
  return Success{};
}

static uint64_t bitsOf(const KernelArgument &argument,
                       const Evaluation &values) {
  if (argument.kind == KernelArgument::Kind::TensorMap)
    return argument.index;
  auto bits = static_cast<uint64_t>(values[argument.index]);
  return argument.kind == KernelArgument::Kind::Bits32 ? bits & 0xffffffff
                                                       : bits;
}

Status tile::runPlan(const LaunchPlan &plan,
                     std::span<const Argument> arguments, Device &device) {
  if (Status status = checkArguments(plan.signature, arguments); !status)
    return status;
  Evaluation values(plan, arguments, device);
  if (Status status = checkLaunchable(plan, values); !status)
    return status;
  if (Status status = values.borrowScratch(); !status)
    return status;
  // A value that depends on a scratch array's address is known only now.
  if (!plan.scratch.empty())
    if (Status status = checkLaunchable(plan, values); !status)
      return status;

  // Every map is resolved before any kernel starts, since each may refuse.
  std::vector<ResolvedTensorMap> maps;
  for (const KernelPlan &kernel : plan.kernels) {
    if (values[kernel.blocks] <= 0)
      continue;
    maps.reserve(maps.size() + kernel.tensorMaps.size());
    for (const TensorMap &map : kernel.tensorMaps) {
      Result<ResolvedTensorMap> resolved = resolve(map, plan, values, device);
      if (!resolved)
        return resolved.error();
      maps.push_back(*resolved);
    }
  }

  std::span<const ResolvedTensorMap> unused = maps;
  std::vector<uint64_t> bits;
  for (size_t index = 0; index < plan.kernels.size(); ++index) {
    const KernelPlan &kernel = plan.kernels[index];
    if (values[kernel.blocks] <= 0)
      continue;
    bits.resize(kernel.arguments.size());
    for (size_t i = 0; i < bits.size(); ++i)
      bits[i] = bitsOf(kernel.arguments[i], values);
    Launch launch{kernel,
                  index,
                  static_cast<uint32_t>(values[kernel.blocks]),
                  unused.first(kernel.tensorMaps.size()),
                  bits,
                  clusterSizeOf(kernel, values)};
    if (Status status = device.launch(launch); !status)
      return status;
    unused = unused.subspan(kernel.tensorMaps.size());
  }
  return Success{};
}
