#include "Holdings.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <random>

using namespace tile;

namespace {

class Dice {
public:
  explicit Dice(unsigned seed) : engine(seed) {}

  int below(size_t limit) { return static_cast<int>(engine() % limit); }
  int64_t among(const Coordinates &choices) {
    return choices[below(choices.size())];
  }

  template <typename Items>
  Items shuffled(Items items) {
    for (size_t count = items.size(); count > 1; --count)
      std::swap(items[count - 1], items[below(count)]);
    return items;
  }

  /// Deals `count` digits out among the registers, the lanes and the warps.
  Layout layout(int rank, int count) {
    Coordinates extents(rank, 1);
    std::array<Digits, 3> hands;
    for (int i = 0; i < count; ++i) {
      Digit digit{below(rank + 1) - 1, among({1, 2, 2, 3, 4})};
      if (!digit.makesCopies()) {
        digit.stride = extents[digit.axis];
        extents[digit.axis] *= digit.radix;
      }
      hands[below(hands.size())].push_back(digit);
    }
    return Layout::create(extents, shuffled(hands[0]), shuffled(hands[1]))
        .value();
  }

private:
  std::mt19937 engine;
};

} // namespace

static void
forRandomLayouts(const std::function<void(const Layout &, Dice &)> &check) {
  for (unsigned seed = 0; seed < 500 && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Dice dice(seed);
    int rank = 1 + dice.below(3);
    check(dice.layout(rank, 6), dice);
  }
}

/// The holdings, once each element has gone where `move` says.
static Holdings moved(const Layout &layout,
                      const std::function<Coordinates(Coordinates)> &move) {
  Holdings holdings;
  for (const Elements &before : holdingsOf(layout)) {
    Elements &after = holdings.emplace_back();
    for (const Coordinates &element : before)
      after.insert(move(element));
  }
  return holdings;
}

static void expectEachElementHeldEqually(const Layout &layout) {
  std::map<Coordinates, int64_t> holders, expected;
  for (const Elements &own : holdingsOf(layout))
    for (const Coordinates &element : own)
      ++holders[element];

  int64_t copies = 1;
  for (const Digits &digits : {layout.getLanes(), layout.getWarps()})
    for (const Digit &digit : digits)
      copies *= digit.makesCopies() ? digit.radix : 1;
  for (const Coordinates &element : elementsOf(layout.getExtents()))
    expected[element] = copies;
  EXPECT_EQ(holders, expected);
}

TEST(Layout, MatchesTheExampleInItsHeader) {
  Layout layout =
      Layout::create({64, 24}, {{1, 4, 2}, {0, 8, 1}}, {{0, 4, 16}}).value();
  EXPECT_EQ(layout.getRegisters(), (Digits{{1, 2, 1}, {1, 3, 8}, {0, 2, 8}}));
  EXPECT_EQ(*holdingsOf(layout)[2 * 32 + 13].begin(), (Coordinates{35, 2}));
}

TEST(Layout, RefusesDigitsThatDoNotNest) {
  EXPECT_FALSE(Layout::create({8}, {{0, 4, 1}}, {{0, 2, 2}}));
  EXPECT_FALSE(Layout::create({12}, {{0, 2, 1}}, {{0, 2, 3}}));
  EXPECT_FALSE(Layout::create({6}, {{0, 4, 1}}, {}));
  EXPECT_FALSE(Layout::create({4}, {{0, 8, 1}}, {}));
  EXPECT_FALSE(Layout::create({4}, {{1, 2, 1}}, {}));
  EXPECT_FALSE(Layout::create({4}, {{0, 0, 1}}, {}));
  EXPECT_FALSE(Layout::create({4}, {{0, 2, 0}}, {}));
  EXPECT_FALSE(Layout::create({0}, {}, {}));
  EXPECT_FALSE(Layout::create({4}, {{0, int64_t{1} << 62, 4}}, {}));
}

TEST(Layout, HoldsEveryElement) {
  forRandomLayouts([](const Layout &layout, Dice &) {
    expectEachElementHeldEqually(layout);
  });
}

TEST(Layout, NumbersRegistersInRowMajorOrder) {
  forRandomLayouts([](const Layout &layout, Dice &) {
    std::vector<Coordinates> offsets = layout.registerOffsets();
    EXPECT_TRUE(std::ranges::is_sorted(offsets));
    for (int64_t i = 0; i < std::ssize(offsets); ++i)
      EXPECT_EQ(layout.registerAt(offsets[i]), i);
  });
}

TEST(Layout, IsEqualExactlyWhenItMeansTheSame) {
  std::map<std::pair<int64_t, Holdings>, Layout> known;
  int repeats = 0;
  Dice dice(0);
  for (int i = 0; i < 3000; ++i) {
    Layout layout = dice.layout(2, 4);
    auto [first, isNew] = known.emplace(
        std::pair(countOf(layout.getLanes()), holdingsOf(layout)), layout);
    ASSERT_EQ(first->second, layout);
    repeats += !isNew;
  }
  EXPECT_GT(repeats, 500);
}

TEST(Layout, KnowsItsRuns) {
  forRandomLayouts([](const Layout &layout, Dice &dice) {
    int axis = dice.below(layout.rank());
    auto runIn = [&](const Elements &elements) {
      Coordinates next(layout.rank());
      while (elements.contains(next))
        ++next[axis];
      return next[axis];
    };
    Holdings holdings = holdingsOf(layout);
    EXPECT_EQ(layout.threadRun(axis), runIn(holdings.front()));
    Elements firstWarp;
    for (int64_t lane = 0; lane < countOf(layout.getLanes()); ++lane)
      firstWarp.merge(holdings[lane]);
    EXPECT_EQ(layout.warpRun(axis), runIn(firstWarp));
  });
}

TEST(Layout, Transposes) {
  forRandomLayouts([](const Layout &layout, Dice &dice) {
    Coordinates permutation(layout.rank());
    std::iota(permutation.begin(), permutation.end(), 0);
    permutation = dice.shuffled(permutation);
    auto permute = [&](const Coordinates &element) {
      Coordinates result = permutation;
      for (int64_t &axis : result)
        axis = element[axis];
      return result;
    };
    EXPECT_EQ(holdingsOf(layout.transposed(permutation)),
              moved(layout, permute));
  });
}

TEST(Layout, Collapses) {
  forRandomLayouts([](const Layout &layout, Dice &dice) {
    int axis = dice.below(layout.rank());
    EXPECT_EQ(holdingsOf(layout.collapsed(axis)),
              moved(layout, [&](Coordinates element) {
                element[axis] = 0;
                return element;
              }));
  });
}

TEST(Layout, KeepsOnePartialResultForEachPartOfTheAxis) {
  forRandomLayouts([](const Layout &layout, Dice &dice) {
    int axis = dice.below(layout.rank());
    bool perLane = dice.below(2);
    Layout partial = layout.partiallyCollapsed(axis, perLane);
    EXPECT_EQ(partial.collapsed(axis), layout.collapsed(axis));

    Holdings before = holdingsOf(layout), after = holdingsOf(partial);
    std::map<int64_t, std::set<int64_t>> parts;
    for (size_t thread = 0; thread < before.size(); ++thread)
      for (const Coordinates &element : before[thread])
        parts[after[thread].begin()->at(axis)].insert(element[axis]);
    int64_t counted = 0;
    for (const auto &[index, part] : parts)
      counted += std::ssize(part);
    EXPECT_EQ(counted, layout.getExtents()[axis]);
    EXPECT_EQ(std::ssize(parts), partial.getExtents()[axis]);
  });
}

TEST(Layout, Reshapes) {
  int reshaped = 0;
  forRandomLayouts([&](const Layout &layout, Dice &dice) {
    const Coordinates &from = layout.getExtents();
    std::vector<Coordinates> before = elementsOf(from);
    Coordinates to(1 + dice.below(3), 1);
    for (int64_t rest = std::ssize(before), prime = 2; prime <= 3; ++prime)
      for (; rest % prime == 0; rest /= prime)
        to[dice.below(to.size())] *= prime;

    std::optional<Layout> result = layout.reshaped(from, to);
    ASSERT_TRUE(result || (to.size() > 1 && before.size() % 6 == 0));
    if (!result)
      return;
    ++reshaped;
    std::vector<Coordinates> after = elementsOf(to);
    EXPECT_EQ(
        holdingsOf(*result), moved(layout, [&](const Coordinates &at) {
          return after[std::ranges::lower_bound(before, at) - before.begin()];
        }));
  });
  EXPECT_GT(reshaped, 400);
}

TEST(Layout, KeepsItsPaddingOnlyWhereUnitAxesComeAndGo) {
  Layout padded = Layout::create({32}, {{0, 32, 1}}, {}).value();
  EXPECT_EQ(padded.reshaped({{30}}, {{1, 30, 1}}),
            Layout::create({1, 32, 1}, {{1, 32, 1}}, {}));
  EXPECT_FALSE(padded.reshaped({{30}}, {{15, 2}}));
  EXPECT_FALSE(padded.reshaped({{1}}, {{1, 1}}));
}

TEST(Layout, Coalesces) {
  Dice dice(0);
  for (int i = 0; i < 300 && !HasFailure(); ++i) {
    Coordinates shape(1 + dice.below(2));
    for (int64_t &size : shape)
      size = dice.among({1, 2, 3, 7, 8, 12, 16, 33, 40, 64});
    int axis = dice.below(shape.size());
    int64_t vector = std::gcd(shape[axis], dice.among({1, 2, 4, 8}));
    int64_t warps = dice.among({1, 2, 3, 4, 6, 8});
    SCOPED_TRACE(testing::PrintToString(std::tie(shape, axis, vector, warps)));

    Layout layout = Layout::coalesced(shape, axis, vector, 32, warps);
    expectEachElementHeldEqually(layout);
    EXPECT_EQ(countOf(layout.getLanes()), 32);
    EXPECT_EQ(countOf(layout.getWarps()), warps);
    EXPECT_EQ(layout.threadRun(axis) % vector, 0);
    for (size_t each = 0; each < shape.size(); ++each) {
      EXPECT_GE(layout.getExtents()[each], shape[each]);
      EXPECT_TRUE(shape[each] > 1 || layout.getExtents()[each] == 1);
    }
    if (shape[axis] > vector)
      EXPECT_EQ(positionOf(layout.getLanes(), 1, shape.size())[axis], vector);
  }
}

TEST(Layout, GivesEachRowToOneWarpIfThereAreEnough) {
  EXPECT_EQ(Layout::coalesced({{8, 1024}}, 1, 4, 32, 4),
            Layout::create({8, 1024}, {{1, 32, 4}}, {{0, 4, 1}}));
}
