#include "tile/Runtime/Facts.h"

#include "../Expect.h"
#include "Arrays.h"
#include "tile/Artifact/PlanText.h"

#include <numeric>
#include <random>
#include <set>

using namespace tile;

TEST(Facts, OfCommonViews) {
  auto facts = [](uintptr_t address, std::vector<int64_t> shape,
                  std::vector<int64_t> strides) {
    return factsOf(arrayAt(address, std::move(shape), std::move(strides)));
  };
  EXPECT_EQ(facts(256, {4, 64}, {64, 1}), (ArrayFacts{1, true, true}));
  EXPECT_EQ(facts(256, {64, 4}, {1, 64}), (ArrayFacts{0, true, true}));
  EXPECT_EQ(facts(256, {4, 99}, {128, 1}), (ArrayFacts{1, true, false}));
  EXPECT_EQ(facts(258, {4, 64}, {64, 1}), (ArrayFacts{1, false, true}));
  EXPECT_EQ(facts(256, {4, 203}, {203, 1}), (ArrayFacts{1, false, false}));
  EXPECT_EQ(facts(256, {4, 64}, {0, 1}), (ArrayFacts{1, false, true}));
  EXPECT_EQ(facts(256, {4, 64}, {-64, 1}), (ArrayFacts{1, false, true}));
  EXPECT_EQ(facts(256, {2, 8}, {1LL << 39, 1}), (ArrayFacts{1, false, true}));
  EXPECT_EQ(facts(256, {4, 64}, {192, 3}), ArrayFacts{});
  EXPECT_EQ(facts(256, {}, {}), ArrayFacts{});
  // Strides that move nothing.
  EXPECT_EQ(facts(256, {1, 64}, {-7, 1}), (ArrayFacts{1, true, true}));
  EXPECT_EQ(facts(256, {64, 1}, {1, 1}), (ArrayFacts{0, true, true}));
  EXPECT_EQ(facts(256, {64, 1}, {8, 5}), (ArrayFacts{1, true, false}));
  EXPECT_EQ(facts(0, {64, 0}, {1, 0}), (ArrayFacts{1, true, true}));
}

TEST(Facts, NarrowEndsAt2To30) {
  auto narrow = [](const Argument &one) { return isNarrow({&one, 1}); };
  constexpr int64_t limit = 1 << 30;
  EXPECT_TRUE(narrow(limit - 1) && narrow(1 - limit) && narrow(1e30));
  EXPECT_FALSE(narrow(limit) || narrow(-limit) || narrow(INT64_MIN));
  EXPECT_TRUE(narrow(arrayAt(0, {limit - 1}, {limit})));
  EXPECT_FALSE(narrow(arrayAt(0, {limit}, {1})));
}

static bool disjoint(const ArrayView &written, const ArrayView &read) {
  std::vector<Argument> arguments = {written, 1.0, read, read};
  std::vector<Parameter> parameters = {{.written = true}, {}, {}, {}};
  return isDisjoint(arguments, parameters);
}

TEST(Facts, OrdinaryViewsAreDisjoint) {
  ArrayView far = arrayAt(1 << 20, {8, 8}, {0, 1});
  EXPECT_TRUE(disjoint(arrayAt(4096, {3, 4, 5}, {5, 15, 1}), far));
  EXPECT_TRUE(disjoint(arrayAt(4096, {8, 4}, {-10, 3}), far));
  EXPECT_TRUE(disjoint(arrayAt(4096, {1, 4}, {0, 1}), far));
  EXPECT_TRUE(disjoint(arrayAt(1 << 20, {0, 4}, {0, 0}), far));
  EXPECT_TRUE(disjoint(arrayAt(0, {8}, {1}), arrayAt(16, {8}, {1})));
  EXPECT_TRUE(disjoint(arrayAt(0, {8}, {2}), arrayAt(2, {8}, {2})));
  EXPECT_TRUE(disjoint(arrayAt(128, {4, 9, 64}, {1728, 192, 1}),
                       arrayAt(256, {4, 9, 64}, {1728, 192, 1})));
  EXPECT_FALSE(disjoint(arrayAt(0, {8}, {1}), arrayAt(14, {8}, {1})));
  EXPECT_FALSE(disjoint(arrayAt(0, {8, 8}, {0, 1}), far));
}

static std::vector<int64_t> bytesTouched(const ArrayView &array) {
  std::vector<int64_t> bytes(bytesOf(array.dtype));
  std::iota(bytes.begin(), bytes.end(), reinterpret_cast<int64_t>(array.data));
  for (size_t axis = 0; axis < array.shape.size(); ++axis)
    for (int64_t byte : std::exchange(bytes, {}))
      for (int64_t i = 0; i < array.shape[axis]; ++i)
        bytes.push_back(byte + i * array.strides[axis] * bytesOf(array.dtype));
  return bytes;
}

TEST(Facts, AnArrayBeyondAllMemoryOverlapsWhatItStartsOn) {
  ArrayView vast = arrayAt(0, {INT64_MAX}, {INT64_MAX}, DType::Float64);
  EXPECT_FALSE(disjoint(vast, arrayAt(0, {8}, {1})));
}

TEST(Facts, DisjointNeverHidesAnOverlap) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  auto draw = [&] {
    ArrayView array = arrayAt(1024 + random() % 16 * 4, {}, {},
                              random() % 2 ? DType::Int16 : DType::Int32);
    for (unsigned rank = random() % 4; rank > 0; --rank) {
      array.shape.push_back(1 + random() % 3);
      array.strides.push_back(static_cast<int64_t>(random() % 25) - 12);
    }
    return array;
  };
  int claims = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    ArrayView written = draw(), read = draw();
    if (!disjoint(written, read))
      continue;
    ++claims;
    std::set<int64_t> taken;
    for (int64_t byte : bytesTouched(written))
      ASSERT_TRUE(taken.insert(byte).second) << trial;
    for (int64_t byte : bytesTouched(read))
      ASSERT_FALSE(taken.contains(byte)) << trial;
  }
  EXPECT_GT(claims, 5000);
}

TEST(Facts, ErrorsNameTheParameter) {
  Signature signature = parsePlan(R"(
    parameter "out" float16 rank 2 contiguous 1 aligned whole written
    parameter "in" float16 rank 1  parameter "n" int64  narrow disjoint)")
                            ->signature;
  ArrayView out = arrayAt(4096, {4, 8}, {8, 1}), in = arrayAt(64, {4}, {3});
  auto check = [&](const std::vector<Argument> &arguments) {
    return checkArguments(signature, arguments);
  };
  auto checkOut = [&](const Argument &other) { return check({other, in, 1}); };

  EXPECT_TRUE(succeeds(checkOut(out)));
  EXPECT_TRUE(succeeds(checkOut(arrayAt(0, {0, 8}, {0, 0}))));
  EXPECT_TRUE(failsWith(check({out}), "takes 3 arguments, not 1"));
  EXPECT_TRUE(failsWith(checkOut(1), "'out' must be an array"));
  EXPECT_TRUE(failsWith(checkOut(in), "'out' must have rank 2, not 1"));
  EXPECT_TRUE(failsWith(checkOut(arrayAt(4096, {4, 8}, {8, 1}, DType::Int8)),
                        "'out' must have dtype float16, not int8"));
  EXPECT_TRUE(failsWith(checkOut(arrayAt(4096, {8, 8}, {1, 8})),
                        "'out' must have stride 1 on axis 1, not 8"));
  EXPECT_TRUE(failsWith(checkOut(arrayAt(4098, {4, 8}, {8, 1})),
                        "'out' must have an address"));
  EXPECT_TRUE(failsWith(checkOut(arrayAt(4096, {4, 7}, {8, 1})),
                        "'out' must be a multiple of 16 bytes long"));
  EXPECT_TRUE(failsWith(checkOut(arrayAt(4096, {4, 16}, {8, 1})),
                        "'out' is written, and must not overlap itself"));
  EXPECT_TRUE(failsWith(checkOut(arrayAt(64, {4, 8}, {8, 1})),
                        "must not overlap argument 'in'"));
  EXPECT_TRUE(failsWith(check({out, arrayAt(65, {4}, {1}), 1}),
                        "'in' must start at a multiple"));
  EXPECT_TRUE(failsWith(check({out, arrayAt(64, {-4}, {1}), 1}),
                        "'in' must have a stride and an extent"));
  EXPECT_TRUE(failsWith(check({out, in, in}), "'n' must be a scalar"));
  EXPECT_TRUE(failsWith(check({out, in, 1.5}), "'n' must be an integer"));
  EXPECT_TRUE(
      failsWith(check({out, in, 1 << 30}), "'n' must have a magnitude"));
}
