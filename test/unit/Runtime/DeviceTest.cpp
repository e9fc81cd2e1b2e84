#include "tile/Runtime/Device.h"

#include "../Expect.h"
#include "Arrays.h"
#include "tile/Artifact/PlanText.h"

#include <cmath>

using namespace tile;
using Words = std::vector<uint64_t>;

namespace {

struct RunPlan : testing::Test, Device {
  struct Record {
    size_t index;
    uint32_t blocks;
    std::vector<ResolvedTensorMap> maps;
    Words arguments;
  };
  using Loans = std::vector<std::pair<size_t, bool>>;

  int multiprocessors() const override { return 7; }

  Result<void *> borrow(size_t bytes, bool zeroed) override {
    loans.emplace_back(bytes, zeroed);
    return reinterpret_cast<void *>(loans.size() << 20);
  }

  Status launch(const Launch &launch) override {
    launches.push_back({launch.index,
                        launch.blocks,
                        {launch.tensorMaps.begin(), launch.tensorMaps.end()},
                        {launch.arguments.begin(), launch.arguments.end()}});
    return Success{};
  }

  Status run(const std::string &text, const std::vector<Argument> &arguments) {
    loans.clear();
    launches.clear();
    Result<LaunchPlan> plan = parsePlan(text);
    return plan ? runPlan(*plan, arguments, *this) : plan.error();
  }

  /// The value of step %3, which `steps` defines after %1 and %2.
  int64_t compute(const std::string &parameters, const std::string &steps,
                  const std::vector<Argument> &arguments) {
    EXPECT_TRUE(succeeds(run(parameters + " %0 = constant 1 " + steps +
                                 R"( kernel "k" blocks %0 threads 32 cluster 1
                                     shared 0 pass bits64 %3)",
                             arguments)));
    return launches.at(0).arguments.at(0);
  }

  int64_t apply(const std::string &kind, int64_t a, int64_t b) {
    return compute(R"(parameter "a" int64 parameter "b" int64)",
                   "%1 = scalar 0 %2 = scalar 1 %3 = " + kind + " %1 %2",
                   {a, b});
  }

  int64_t cast(const Argument &scalar, const std::string &dtype) {
    return compute("parameter \"a\" " + dtype,
                   "%1 = constant 0 %2 = constant 0 %3 = scalar 0", {scalar});
  }

  Loans loans;
  std::vector<Record> launches;
};

} // namespace

TEST_F(RunPlan, ChecksWhatDependsOnAScratchAddress) {
  EXPECT_TRUE(failsWith(run(R"(%0 = constant 3 %1 = address 0 scratch int32 []
                               kernel "k" blocks %0 threads 32 cluster 2 if %1
                               shared 0)",
                            {}),
                        "do not form clusters of 2"));
  EXPECT_TRUE(launches.empty());
}

TEST_F(RunPlan, ArithmeticWrapsAndFloors) {
  EXPECT_EQ(apply("add", INT64_MAX, 1), INT64_MIN);
  EXPECT_EQ(apply("subtract", 3, 5), -2);
  EXPECT_EQ(apply("multiply", 1LL << 62, 6), INT64_MIN);
  EXPECT_EQ(apply("floordivide", -9, 4), -3);
  EXPECT_EQ(apply("floordivide", 9, -4), -3);
  EXPECT_EQ(apply("floordivide", -8, 4), -2);
  EXPECT_EQ(apply("floordivide", 9, 0), 0);
  EXPECT_EQ(apply("floordivide", INT64_MIN, -1), INT64_MIN);
  EXPECT_EQ(apply("minimum", -1, 1), -1);
  EXPECT_EQ(apply("maximum", -1, 1), 1);
  EXPECT_EQ(apply("and", 6, 3), 2);
  EXPECT_EQ(apply("or", 6, 3), 7);
  EXPECT_EQ(apply("xor", 6, 3), 5);
  EXPECT_EQ(apply("equal", 6, 6), 1);
  EXPECT_EQ(apply("less", -1, 0), 1);
  EXPECT_EQ(apply("less", 0, 0), 0);
}

TEST_F(RunPlan, ScalarsTakeTheirParametersType) {
  EXPECT_EQ(cast(2, "bool"), 1);
  EXPECT_EQ(cast(255, "int8"), -1);
  EXPECT_EQ(cast(-1, "uint16"), 65535);
  EXPECT_EQ(cast(0.1, "float64"), 0x3fb999999999999a);
  EXPECT_EQ(cast(-2, "float32"), 0xc0000000);
  EXPECT_EQ(cast(0.1, "float16"), 0x2e66);
  EXPECT_EQ(cast(-0.0, "float16"), 0x8000);
  EXPECT_EQ(cast(0x1p-24, "float16"), 1);
  EXPECT_EQ(cast(0x1p-25, "float16"), 0);
  EXPECT_EQ(cast(65519, "float16"), 0x7bff);
  EXPECT_EQ(cast(65520, "float16"), 0x7c00);
  EXPECT_EQ(cast(NAN, "float16"), 0x7e00);
  EXPECT_EQ(cast(-1e300, "bfloat16"), 0xff80);
  EXPECT_EQ(cast(1 + 0x1p-8, "bfloat16"), 0x3f80);
  // By way of float32, this would be a tie and round down.
  EXPECT_EQ(cast(1 + 0x1p-8 + 0x1p-40, "bfloat16"), 0x3f81);
}

static const std::string twoKernels = R"(
  parameter "n" int64
  %0 = scalar 0  %1 = multiprocessors  %2 = constant -1  %3 = less %2 %0
  %4 = address 1  %5 = stride 1 0  %6 = address 2
  guard %3 "n is negative"
  scratch float32 [%0 %1]
  scratch int32 [] zeroed
  kernel "first" blocks %0 threads 32 cluster 1 shared 0
    pass bits64 %4  pass bits64 %5  pass bits32 %2
  kernel "second" blocks %1 threads 32 cluster 1 shared 0
    pass bits64 %6)";

TEST_F(RunPlan, LendsScratchToKernelsInOrder) {
  ASSERT_TRUE(succeeds(run(twoKernels, {3})));
  EXPECT_EQ(loans, (Loans{{3 * 7 * 4, false}, {4, true}}));
  ASSERT_EQ(launches.size(), 2u);
  EXPECT_EQ(launches[0].blocks, 3u);
  EXPECT_EQ(launches[0].arguments, (Words{1 << 20, 7, 0xffffffff}));
  EXPECT_EQ(launches[1].blocks, 7u);
  EXPECT_EQ(launches[1].arguments, Words{2 << 20});
}

TEST_F(RunPlan, SkipsAKernelWithNoBlocks) {
  ASSERT_TRUE(succeeds(run(twoKernels, {0})));
  ASSERT_EQ(launches.size(), 1u);
  EXPECT_EQ(launches[0].index, 1u);
}

TEST_F(RunPlan, RefusesBeforeItBorrowsOrLaunches) {
  EXPECT_TRUE(succeeds(run(twoKernels, {INT32_MAX})));
  EXPECT_TRUE(failsWith(run(twoKernels, {-1}), "n is negative"));
  EXPECT_TRUE(loans.empty() && launches.empty());
  EXPECT_TRUE(failsWith(run(twoKernels, {int64_t{1} << 31}), "2^31 - 1"));
  EXPECT_TRUE(loans.empty() && launches.empty());
  EXPECT_TRUE(failsWith(
      run("%0 = constant 4294967296 scratch int8 [%0 %0]", {}), "2^63 bytes"));
  EXPECT_TRUE(failsWith(
      run(R"(%0 = constant 3 kernel "k" blocks %0 threads 1 cluster 2 shared 0)",
          {}),
      "clusters of 2"));
}

static const std::string mapped = R"(
  parameter "x" float16 rank 3 written  parameter "stop" int64
  %0 = extent 0 0  %1 = scalar 1  %2 = extent 0 2  %3 = constant 1
  kernel "k" blocks %3 threads 32 cluster 1 shared 0
    map array 0 swizzle 64
      axis 2 extent %2 box 32  axis 1 extent %1 box 8  axis 0 extent %0 box 1
    map array 0 swizzle 0 store
      axis 2 extent %2 box 8  axis 1 extent %1 box 8
    pass map 1  pass map 0)";

TEST_F(RunPlan, ResolvesTensorMaps) {
  using Axes = std::array<uint64_t, 5>;
  ASSERT_TRUE(
      succeeds(run(mapped, {arrayAt(512, {2, 10, 36}, {40, 80, 1}), 6})));
  const ResolvedTensorMap &map = launches.at(0).maps.at(0);
  EXPECT_EQ(map.base, reinterpret_cast<void *>(512));
  EXPECT_EQ(map.extents, (Axes{36, 6, 2}));
  EXPECT_EQ(map.strideBytes, (Axes{2, 160, 80}));
  EXPECT_EQ(map.box, (std::array<uint32_t, 5>{32, 8, 1}));
  EXPECT_EQ(launches[0].arguments, (Words{1, 0}));
  EXPECT_TRUE(loans.empty());

  // Axes that never move get legal strides, and no map outgrows its array.
  ASSERT_TRUE(succeeds(run(mapped, {arrayAt(512, {1, 1, 36}, {-3, 0, 1}), 6})));
  EXPECT_EQ(launches.at(0).maps.at(0).extents, (Axes{36, 1, 1}));
  EXPECT_EQ(launches.at(0).maps.at(0).strideBytes, (Axes{2, 80, 80}));
}

TEST_F(RunPlan, MovableTensorMapsReachEveryAddress) {
  using Axes = std::array<uint64_t, 5>;
  ASSERT_TRUE(succeeds(run(R"(
    parameter "x" float16 rank 2  %0 = constant 8  %1 = constant 1
    %2 = constant 1073741824
    kernel "k" blocks %1 threads 32 cluster 1 shared 0
      map array 0 swizzle 0
        axis 1 extent %0 box 8  axis 0 extent %0 box 8
        axis -4 extent %2 box 1  axis -34 extent %2 box 1)",
                           {arrayAt(512, {5, 8}, {16, 1})})));
  const ResolvedTensorMap &map = launches.at(0).maps.at(0);
  EXPECT_EQ(map.base, reinterpret_cast<void *>(512));
  EXPECT_EQ(map.extents, (Axes{8, 5, 1 << 30, 1 << 30}));
  EXPECT_EQ(map.strideBytes, (Axes{2, 32, 16, uint64_t{16} << 30}));
}

TEST_F(RunPlan, EmptyTensorMapsGetStandIns) {
  for (const std::vector<Argument> &arguments :
       {std::vector<Argument>{arrayAt(512, {2, 8, 8}, {64, 8, 1}), -5},
        {arrayAt(0, {0, 8, 8}, {0, 0, 0}), 8}}) {
    ASSERT_TRUE(succeeds(run(mapped, arguments)));
    EXPECT_EQ(loans, (Loans{{16, true}, {16, false}}));
    const ResolvedTensorMap &store = launches.at(0).maps.at(1);
    EXPECT_EQ(store.base, reinterpret_cast<void *>(2 << 20));
    EXPECT_EQ(store.extents, (std::array<uint64_t, 5>{1, 1}));
    EXPECT_EQ(store.strideBytes, (std::array<uint64_t, 5>{2, 16}));
  }
}

TEST_F(RunPlan, RefusesWhatNoTensorMapCanAddress) {
  auto map = [&](const ArrayView &array) { return run(mapped, {array, 8}); };
  EXPECT_TRUE(failsWith(map(arrayAt(514, {2, 8, 8}, {64, 8, 1})),
                        "argument 'x': its address"));
  EXPECT_TRUE(failsWith(map(arrayAt(512, {2, 8, 8}, {128, 16, 2})),
                        "axis 2 has stride 2"));
  EXPECT_TRUE(failsWith(map(arrayAt(512, {2, 8, 8}, {0, 8, 1})),
                        "axis 0 has stride 0"));
  EXPECT_TRUE(failsWith(map(arrayAt(512, {1, 1, 1LL << 33}, {8, 8, 1})),
                        "axis 2 is longer than 2^32"));
}
