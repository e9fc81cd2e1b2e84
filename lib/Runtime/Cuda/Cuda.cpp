#include "tile/Runtime/Cuda.h"

#include "Gpu.h"
#include "tile/Runtime/Device.h"
#include "tile/Runtime/Facts.h"
#include "tile/Support/Concat.h"

#include <bit>

using namespace tile;
using namespace tile::cuda;

/// Copies move bits, so only a reducing store cares for more than the size. It
/// adds 64-bit integers as unsigned only.
static api::MapElement elementOf(DType dtype) {
  switch (dtype) {
  case DType::Bool:
  case DType::Int8:
  case DType::UInt8:
  case DType::Float8E4M3:
  case DType::Float8E5M2:
  case DType::Float8E4M3Fnuz:
  case DType::Float8E5M2Fnuz:
    return api::MapElement::UInt8;
  case DType::Int16:
  case DType::UInt16:
    return api::MapElement::UInt16;
  case DType::Int32:
    return api::MapElement::Int32;
  case DType::UInt32:
    return api::MapElement::UInt32;
  case DType::Int64:
  case DType::UInt64:
    return api::MapElement::UInt64;
  case DType::Float16:
    return api::MapElement::Float16;
  case DType::BFloat16:
    return api::MapElement::BFloat16;
  case DType::Float32:
    return api::MapElement::Float32;
  case DType::Float64:
    return api::MapElement::Float64;
  }
  __builtin_unreachable();
}

static api::MapSwizzle swizzleOf(int bytes) {
  using enum api::MapSwizzle;
  return bytes == 128  ? Bytes128
         : bytes == 64 ? Bytes64
         : bytes == 32 ? Bytes32
                       : None;
}

static bool spansUnder(const ResolvedTensorMap &map, uint64_t limit) {
  __int128 bytes = map.strideBytes[0];
  for (int axis = 0; axis < map.rank; ++axis)
    bytes += __int128{map.strideBytes[axis]} * (map.extents[axis] - 1);
  return bytes < limit;
}

static api::Code encode(const Driver &driver, const ResolvedTensorMap &map,
                        api::EncodedTensorMap &encoded) {
  constexpr std::array<uint32_t, ResolvedTensorMap::maxRank> everyElement = {
      1, 1, 1, 1, 1};
  api::Code code = driver.cuTensorMapEncodeTiled(
      &encoded, elementOf(map.dtype), map.rank, map.base, map.extents.data(),
      &map.strideBytes[1], map.box.data(), everyElement.data(),
      api::MapInterleave::None, swizzleOf(map.swizzleBytes),
      api::MapPromotion::Bytes128, api::MapFill::Zero);
  // Drivers up to 13.1 can wrongly set this bit for an array under 128 KiB.
  if (driver.version <= 13010 && spansUnder(map, 128 << 10))
    encoded.words[1] &= ~(uint64_t{1} << 21);
  return code;
}

namespace {

/// One call, in one stream. The GPU's context is current.
class StreamDevice final : public Device {
public:
  StreamDevice(Gpu &gpu, Stream stream, std::span<const api::Handle> functions)
      : gpu(gpu), stream(stream), functions(functions) {}

  int multiprocessors() const override { return gpu.multiprocessors; }

  Result<void *> borrow(size_t bytes, bool zeroed) override {
    if (!pool) {
      Result<Pool *> found = gpu.pools.of(stream);
      if (!found)
        return found.error();
      pool = *found;
      poolLock = std::unique_lock(pool->mutex);
    }
    return pool->lend((zeroed ? zeroedLoans : plainLoans)++, bytes, zeroed,
                      stream);
  }

  Status launch(const Launch &launch) override {
    api::Code code = enqueue(launch);
    if (code == api::success)
      return Success{};
    if (pool)
      pool->spoil();
    return gpu.driver.explain(
        code, concat("launch kernel '", launch.kernel.symbol, '\''));
  }

private:
  api::Code enqueue(const Launch &launch) {
    const KernelPlan &kernel = launch.kernel;
    std::vector<api::EncodedTensorMap> maps(launch.tensorMaps.size());
    for (size_t i = 0; i < maps.size(); ++i)
      if (api::Code code = encode(gpu.driver, launch.tensorMaps[i], maps[i]))
        return code;

    // The driver reads as many bytes as each parameter has: the low ones.
    static_assert(std::endian::native == std::endian::little);
    std::vector<const void *> parameters(launch.arguments.size());
    for (size_t i = 0; i < parameters.size(); ++i) {
      if (kernel.arguments[i].kind == KernelArgument::Kind::TensorMap)
        parameters[i] = &maps[launch.arguments[i]];
      else
        parameters[i] = &launch.arguments[i];
    }

    api::ClusterAttribute cluster{
        .shape = {static_cast<unsigned>(kernel.clusterSize), 1, 1}};
    api::LaunchConfig config{
        .grid = {launch.blocks, 1, 1},
        .block = {static_cast<unsigned>(kernel.threads), 1, 1},
        .sharedBytes = static_cast<unsigned>(kernel.sharedBytes),
        .stream = stream,
        .attributes = &cluster,
        .attributeCount = kernel.clusterSize > 1 ? 1u : 0u};
    return gpu.driver.cuLaunchKernelEx(&config, functions[launch.index],
                                       const_cast<void **>(parameters.data()),
                                       nullptr);
  }

  Gpu &gpu;
  Stream stream;
  std::span<const api::Handle> functions;

  Pool *pool = nullptr;
  std::unique_lock<std::mutex> poolLock;
  size_t plainLoans = 0, zeroedLoans = 0;
};

} // namespace

Status Executable::launch(std::span<const Argument> arguments, int device,
                          Stream stream) const {
  Result<Gpu *> found = Gpu::get(device);
  if (!found)
    return found.error();
  Gpu &gpu = **found;
  return gpu.inContext([&]() -> Status {
    Result<std::span<const api::Handle>> functions = gpu.functionsOf(source);
    if (!functions)
      return functions.error();
    StreamDevice call(gpu, stream, *functions);
    return runPlan(source->plan, arguments, call);
  });
}

Result<int> cuda::deviceCount() {
  const Result<Driver> &driver = Driver::get();
  if (!driver)
    return driver.error();
  int count = 0;
  if (api::Code code = driver->cuDeviceGetCount(&count))
    return driver->explain(code, "count the GPUs");
  return count;
}

Result<int> cuda::deviceOf(std::span<const Argument> arguments) {
  const Result<Driver> &driver = Driver::get();
  if (!driver)
    return driver.error();

  std::optional<size_t> first;
  int device = 0;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto *array = std::get_if<ArrayView>(&arguments[i]);
    if (!array || isEmpty(*array))
      continue;
    int holder = -1;
    api::Code code = driver->cuPointerGetAttribute(
        &holder, api::PointerAttribute::DeviceOrdinal,
        reinterpret_cast<api::Address>(array->data));
    if (code != api::success || holder < 0)
      return Error{concat("argument ", i + 1, " is not in a GPU's memory")};
    if (first && holder != device)
      return Error{concat("argument ", *first + 1, " is on GPU ", device,
                          ", but argument ", i + 1, " is on GPU ", holder)};
    first = first.value_or(i);
    device = holder;
  }
  if (!first && driver->cuCtxGetDevice(&device) != api::success)
    return 0;
  return device;
}

Result<std::string> cuda::targetOf(int device) {
  Result<Gpu *> gpu = Gpu::get(device);
  if (!gpu)
    return gpu.error();
  return (*gpu)->target();
}

Result<int> cuda::sharedBytesOf(int device) {
  Result<std::string> target = targetOf(device);
  if (!target)
    return target.error();
  int bytes = (*Gpu::get(device))->sharedBytes;
  return bytes == findTarget(*target)->sharedBytesPerBlock ? 0 : bytes;
}

Status cuda::synchronize(int device, Stream stream) {
  Result<Gpu *> gpu = Gpu::get(device);
  if (!gpu)
    return gpu.error();
  const Driver &driver = (*gpu)->driver;
  return (*gpu)->inContext([&]() -> Status {
    if (api::Code code = driver.cuStreamSynchronize(stream))
      return driver.explain(code, "finish the stream's work");
    return Success{};
  });
}
