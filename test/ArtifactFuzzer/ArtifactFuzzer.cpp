// Feeds the artifact reader, and follows each plan that it accepts.
//
// No mutation would get past the checksum, so that is mended first. An input
// that is not an artifact stands for the plan of one. Beside what the
// sanitizers see, it is a fault if an accepted artifact does not survive being
// saved, or if the runtime gives a device anything that `Device.h` rules out.
#include "tile/Artifact/Format.h"
#include "tile/Artifact/PlanText.h"
#include "tile/Artifact/Sha256.h"
#include "tile/Runtime/Device.h"

#include <algorithm>
#include <cassert>
#include <cstring>
#include <limits>
#include <random>
#include <tuple>

using namespace tile;

namespace {

class CheckingDevice final : public Device {
public:
  int multiprocessors() const override { return 132; }

  Result<void *> borrow(size_t bytes, bool) override {
    assert(bytes > 0);
    if (bytes > size_t{1} << 36)
      return Error{"out of memory"};
    return reinterpret_cast<void *>(uintptr_t{++loans} << 36);
  }

  Status launch(const Launch &launch) override {
    const KernelPlan &kernel = launch.kernel;
    assert(launch.blocks >= 1 && launch.blocks < 1U << 31);
    assert(launch.blocks % launch.clusterSize == 0);
    assert(launch.arguments.size() == kernel.arguments.size());
    assert(launch.tensorMaps.size() == kernel.tensorMaps.size());
    for (size_t i = 0; i < kernel.arguments.size(); ++i)
      assert(kernel.arguments[i].kind != KernelArgument::Kind::TensorMap ||
             launch.arguments[i] < launch.tensorMaps.size());
    std::ranges::for_each(launch.tensorMaps, check);
    return Success{};
  }

private:
  static void check(const ResolvedTensorMap &map) {
    assert(reinterpret_cast<uintptr_t>(map.base) % 16 == 0);
    assert(map.rank >= 1 && map.rank <= ResolvedTensorMap::maxRank);
    for (int axis = 0; axis < map.rank; ++axis) {
      uint64_t stride = map.strideBytes[axis];
      assert(map.extents[axis] >= 1 && map.extents[axis] <= 1ULL << 32);
      assert(axis == 0 || (stride && stride % 16 == 0 && stride < 1ULL << 40));
    }
  }

  unsigned loans = 0;
};

/// Draws arguments that suit a signature, with a few extreme numbers in them.
class Caller {
public:
  explicit Caller(uint64_t seed) : random(seed) {}

  Argument argumentFor(const Parameter &parameter) {
    if (!parameter.isArray && isFloat(parameter.dtype) && random() % 2)
      return std::bit_cast<double>(random());
    if (!parameter.isArray)
      return usually(static_cast<int64_t>(random() % 300));

    int rank = std::min(parameter.rank, 64);
    ArrayView array{reinterpret_cast<void *>(++arrays << 44), parameter.dtype,
                    std::vector<int64_t>(rank), std::vector<int64_t>(rank)};
    int fastest = parameter.facts.contiguousAxis.value_or(0);
    uint64_t stride = 1;
    for (int i = 0; i < rank; ++i) {
      int axis = (fastest % rank + i) % rank;
      array.shape[axis] = usually(int64_t{16} << random() % 4);
      array.strides[axis] = usually(static_cast<int64_t>(stride));
      stride *= array.shape[axis];
    }
    return array;
  }

private:
  int64_t usually(int64_t usual) {
    using Limits = std::numeric_limits<int64_t>;
    static constexpr auto extremes =
        std::to_array<int64_t>({0, 1, -1, 3, 1 << 30, 1LL << 32, 1LL << 62,
                                Limits::max(), Limits::min()});
    return random() % 12 ? usual : extremes[random() % extremes.size()];
  }

  std::mt19937_64 random;
  uintptr_t arrays = 0;
};

} // namespace

static constexpr size_t magicBytes = 8, sizeOffset = 16, checksumBytes = 64;

/// Makes the size in the header, and the checksum, those of the bytes.
static std::string mend(std::string bytes) {
  uint64_t size = bytes.size();
  if (size < sizeOffset + sizeof(size) + checksumBytes)
    return bytes;
  std::memcpy(&bytes[sizeOffset], &size, sizeof(size));
  bytes.resize(size - checksumBytes);
  return bytes + sha256(bytes);
}

static Result<Artifact> read(std::string_view input) {
  static const std::string magic = serialize({}).substr(0, magicBytes);
  Result<Artifact> asItIs = deserialize(input, "input");
  if (input.starts_with(magic))
    return asItIs ? asItIs : deserialize(mend(std::string(input)), "input");
  Result<LaunchPlan> plan = parsePlan(input);
  if (!plan)
    return plan.error();
  return Artifact{.plan = std::move(*plan)};
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name.
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  std::string_view input(data, size);
  Result<Artifact> artifact = read(input);
  if (!artifact)
    return 0;
  Result<Artifact> again = deserialize(serialize(*artifact), "copy");
  assert(again && *again == *artifact);

  Caller caller(std::hash<std::string_view>()(input));
  for (int call = 0; call < 4; ++call) {
    std::vector<Argument> arguments;
    for (const Parameter &parameter : artifact->plan.signature.parameters)
      arguments.push_back(caller.argumentFor(parameter));
    CheckingDevice device;
    std::ignore = runPlan(artifact->plan, arguments, device);
  }
  return 0;
}
