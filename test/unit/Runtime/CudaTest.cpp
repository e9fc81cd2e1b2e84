// The stand-in driver is linked in, so it is the libcuda.so.1 that gets opened.
#include "tile/Runtime/Cuda.h"

#include "../Expect.h"
#include "Arrays.h"
#include "Cuda/Driver.h"
#include "StandInDriver.h"
#include "tile/Artifact/PlanText.h"

#include <cstring>
#include <thread>

using namespace tile;
using namespace tile::cuda;
using standin::memoryOf;
using standin::TensorMapFields;
using Strings = std::vector<std::string>;

static Artifact copyKernel() {
  return {.name = "copy",
          .target = "sm_90a",
          .plan = *parsePlan(R"(
            parameter "x" bfloat16 rank 2  parameter "scale" float32
            %0 = extent 0 0  %1 = extent 0 1  %2 = multiprocessors
            %3 = scalar 1  %4 = address 0
            kernel "copy" blocks %2 threads 384 cluster 2 shared 200000
              map array 0 swizzle 128
                axis 1 extent %1 box 64  axis 0 extent %0 box 32
              pass bits32 %3  pass map 0  pass bits64 %4)"),
          .assembly = "ptx: 4 128 8",
          .binary = "cubin: 4 128 8"};
}

static Artifact scratchKernel() {
  return {.name = "split",
          .target = "sm_90a",
          .plan = *parsePlan(R"(
            parameter "n" int64
            %0 = scalar 0  %1 = constant 1  %2 = address 1  %3 = address 2
            scratch int8 [%0] zeroed  scratch int8 [%1]
            kernel "split" blocks %1 threads 32 cluster 1 shared 0
              pass bits64 %2  pass bits64 %3
            kernel "merge" blocks %1 threads 32 cluster 1 shared 0
              pass bits64 %2  pass bits64 %3)"),
          .assembly = "ptx: 8 8"};
}

static Executable executable(Artifact artifact) {
  return Executable(std::make_shared<Artifact>(std::move(artifact)));
}

static std::vector<Argument> matrixOn(int gpu, int64_t rows = 100) {
  return {arrayAt(memoryOf(gpu), {rows, 72}, {80, 1}, DType::BFloat16), 1.0};
}

namespace {

struct Cuda : testing::Test {
  Cuda() { log = {}; }

  /// Pools outlive a test, so each takes streams of its own.
  static Stream newStream() {
    static uintptr_t streams = 16;
    return reinterpret_cast<Stream>(++streams);
  }

  /// Of the last launch.
  template <typename T>
  T parameter(size_t index) const {
    T value;
    std::memcpy(
        &value,
        log.launches.at(log.launches.size() - 1).parameters.at(index).data(),
        sizeof(T));
    return value;
  }

  Status launchCopy(Artifact artifact, int gpu = 0) const {
    return executable(std::move(artifact)).launch(matrixOn(gpu), gpu, stream);
  }

  Status launchSplit(int64_t bytes, Stream where) const {
    return split.launch(std::vector<Argument>{bytes}, 0, where);
  }

  /// The address of the zeroed scratch.
  api::Address borrow(int64_t bytes, Stream where) const {
    EXPECT_TRUE(succeeds(launchSplit(bytes, where)));
    return parameter<api::Address>(0);
  }

  standin::Log &log = standin::log();
  Executable copy = executable(copyKernel());
  Executable split = executable(scratchKernel());
  Stream stream = newStream();
};

} // namespace

TEST_F(Cuda, DescribesDevices) {
  EXPECT_EQ(*deviceCount(), 5);
  EXPECT_EQ(*targetOf(1), "sm_90a");
  EXPECT_TRUE(failsWith(targetOf(2), "GPU 2 (Tesla T4) is sm_75"));
  EXPECT_TRUE(failsWith(targetOf(5), "cannot open GPU 5"));
  EXPECT_TRUE(succeeds(synchronize(1, stream)));
}

TEST_F(Cuda, FitsAmperesCodeToAGpuWithNoTarget) {
  EXPECT_EQ(*targetOf(3), "sm_80");
  EXPECT_EQ(*sharedBytesOf(3), 99 * 1024);
  EXPECT_EQ(*targetOf(4), "sm_89");
  EXPECT_EQ(*sharedBytesOf(4), 0);
  EXPECT_EQ(*sharedBytesOf(0), 0);
}

TEST_F(Cuda, RunsOnlyCodeForEarlierChips) {
  Artifact artifact = copyKernel();
  EXPECT_TRUE(failsWith(launchCopy(artifact, 4), "was compiled for sm_90a"));
  artifact.target = "sm_89";
  EXPECT_TRUE(succeeds(launchCopy(artifact)));
  EXPECT_TRUE(failsWith(launchCopy(artifact, 3), "GPU 3 (A10) is sm_86"));
}

TEST_F(Cuda, FindsTheArraysDevice) {
  std::vector<Argument> arguments = {arrayAt(0, {0}, {1}), 1.0};
  EXPECT_EQ(*deviceOf(arguments), 0);
  arguments.push_back(matrixOn(1)[0]);
  EXPECT_EQ(*deviceOf(arguments), 1);
  arguments.push_back(matrixOn(0)[0]);
  EXPECT_TRUE(failsWith(deviceOf(arguments),
                        "argument 3 is on GPU 1, but argument 4 is on GPU 0"));
  arguments[0] = arrayAt(64, {1}, {1});
  EXPECT_TRUE(failsWith(deviceOf(arguments), "1 is not in a GPU's memory"));
}

TEST_F(Cuda, PassesTheConfigurationAndArguments) {
  ASSERT_TRUE(succeeds(copy.launch(matrixOn(0), 0, stream)));
  const standin::KernelLaunch &launch = log.launches.at(0);
  EXPECT_EQ(launch.config.grid, (std::array{132u, 1u, 1u}));
  EXPECT_EQ(launch.config.block, (std::array{384u, 1u, 1u}));
  EXPECT_EQ(launch.config.sharedBytes, 200000u);
  EXPECT_EQ(launch.config.stream, stream);
  EXPECT_EQ(launch.clusterSize, 2u);
  EXPECT_EQ(parameter<float>(0), 1.0f);
  EXPECT_EQ(parameter<uintptr_t>(2), memoryOf(0));

  auto map = parameter<TensorMapFields>(1);
  EXPECT_EQ(map.base, reinterpret_cast<void *>(memoryOf(0)));
  EXPECT_EQ(std::tuple(map.element, map.swizzle, map.promotion),
            std::tuple(9, 3, 2));
  EXPECT_EQ(map.extents, (std::array<uint64_t, 2>{72, 100}));
  EXPECT_EQ(map.strideBytes, 160u);
  EXPECT_EQ(map.box, (std::array{64u, 32u}));
  EXPECT_TRUE(log.allocations.empty());
}

TEST_F(Cuda, MendsTheTensorMapsOfSmallArraysOnly) {
  ASSERT_TRUE(succeeds(copy.launch(matrixOn(0, 819), 0, stream)));
  EXPECT_EQ(parameter<TensorMapFields>(1).flags, ~(1ULL << 21));
  ASSERT_TRUE(succeeds(copy.launch(matrixOn(0, 820), 0, stream)));
  EXPECT_EQ(parameter<TensorMapFields>(1).flags, ~0ULL);
}

TEST_F(Cuda, MapsAnEmptyArrayOntoZeros) {
  ASSERT_TRUE(succeeds(copy.launch(matrixOn(0, 0), 0, stream)));
  EXPECT_EQ(parameter<TensorMapFields>(1).base,
            reinterpret_cast<void *>(log.cleared.at(0)));
}

TEST_F(Cuda, LeavesTheCurrentContextAsItWas) {
  const Driver &driver = *Driver::get();
  api::Handle context = nullptr;
  driver.cuDevicePrimaryCtxRetain(&context, 0);
  driver.cuCtxPushCurrent_v2(context);
  for (int gpu : {1, 0}) {
    ASSERT_TRUE(succeeds(copy.launch(matrixOn(gpu), gpu, stream)));
    EXPECT_EQ(log.launches.back().gpu, gpu);
    EXPECT_EQ(standin::currentGpu(), 0);
  }
  driver.cuCtxPopCurrent_v2(&context);
  EXPECT_TRUE(failsWith(copy.launch({}, 0, stream), "takes 2 arguments"));
  EXPECT_EQ(standin::currentGpu(), -1);
}

TEST_F(Cuda, NewThreadsLoadOnceAndDoNotInterleave) {
  std::vector<std::jthread> threads(8);
  for (std::jthread &thread : threads)
    thread = std::jthread([&] {
      for (int i = 0; i < 100; ++i)
        EXPECT_TRUE(succeeds(launchSplit(64, stream)));
    });
  threads.clear();
  EXPECT_EQ(log.images.size(), 1u);
  ASSERT_EQ(log.launches.size(), 1600u);
  for (size_t i = 0; i < log.launches.size(); ++i)
    ASSERT_EQ(log.launches[i].symbol, i % 2 ? "merge" : "split");
}

TEST_F(Cuda, FallsBackToThePTX) {
  Artifact artifact = copyKernel();
  EXPECT_TRUE(succeeds(launchCopy(artifact)));
  artifact.binary = "bad";
  EXPECT_TRUE(succeeds(launchCopy(artifact)));
  EXPECT_EQ(log.images, (Strings{"cubin: 4 128 8", "bad", "ptx: 4 128 8"}));
  artifact.assembly = "bad";
  EXPECT_TRUE(failsWith(launchCopy(artifact), "line 1: nonsense"));
}

TEST_F(Cuda, ExplainsWhatCannotBeLoaded) {
  Artifact artifact = copyKernel();
  EXPECT_TRUE(failsWith(launchCopy(artifact, 2), "has no target for it"));
  artifact.plan.kernels[0].sharedBytes = 300000;
  EXPECT_TRUE(failsWith(launchCopy(artifact), "300000 bytes of shared"));
  artifact.plan.kernels[0].symbol = "missing";
  EXPECT_TRUE(failsWith(launchCopy(artifact), "cannot find kernel 'missing'"));
  artifact.target = "sm_1";
  EXPECT_TRUE(failsWith(launchCopy(artifact), "was compiled for sm_1"));
}

TEST_F(Cuda, ClearsScratchOnlyWhenItIsNew) {
  api::Address first = borrow(1000, stream);
  EXPECT_NE(parameter<api::Address>(1), first);
  EXPECT_EQ(borrow(10, stream), first);
  api::Address beside = borrow(10, newStream());
  EXPECT_EQ(log.synchronizations, 0);

  api::Address grown = borrow(5000, stream);
  EXPECT_EQ(log.synchronizations, 1);
  EXPECT_FALSE(log.allocations.contains(first));
  EXPECT_GE(log.allocations.at(grown), 5000u);
  EXPECT_EQ(log.cleared, (std::vector{first, beside, grown}));
}

TEST_F(Cuda, RecoversFromAFailedCall) {
  EXPECT_TRUE(failsWith(launchSplit(1 << 30, stream),
                        "1073741824 bytes of scratch: refused "
                        "(CUDA_ERROR_OUT_OF_MEMORY)"));
  log.failingSymbol = "merge";
  EXPECT_TRUE(failsWith(launchSplit(8, stream), "launch kernel 'merge'"));
  log.failingSymbol.clear();
  api::Address address = borrow(8, stream);
  EXPECT_EQ(log.cleared, (std::vector{address, address}));
}

TEST_F(Cuda, AGraphOwnsItsScratch) {
  standin::beginCapture(stream);
  api::Address small = borrow(8, stream);
  api::Address large = borrow(800, stream);
  EXPECT_EQ(borrow(800, stream), large);
  standin::endCapture();
  standin::beginCapture(stream);
  api::Address second = borrow(8, stream);
  standin::endCapture();

  api::Address eager = borrow(8, stream);
  EXPECT_EQ(log.cleared, (std::vector{small, large, second, eager}));
  EXPECT_EQ(log.allocations.size(), 7u);
  standin::destroyGraphs();
  EXPECT_EQ(borrow(8, stream), eager);
  EXPECT_EQ(log.allocations.size(), 2u);
}
