#include "tile/Interpreter/RaceDetector.h"

#include <gtest/gtest.h>

#include <array>
#include <map>
#include <random>

using namespace tile::races;

namespace {

using PlainClock = std::map<ItemNumber, Epoch>;

void join(PlainClock &into, const PlainClock &from) {
  for (auto [item, epoch] : from)
    into[item] = std::max(into[item], epoch);
}

TEST(ItemClock, JoinsAsAMapDoes) {
  std::mt19937_64 random(0); // NOLINT(bugprone-random-generator-seed)
  std::vector<ItemNumber> items(40);
  for (ItemNumber &item : items)
    item = random() >> random() % 64;
  std::vector<std::pair<ItemClock, PlainClock>> clocks(1);
  for (int step = 0; step < 2000; ++step) {
    ItemNumber item = items[random() % items.size()];
    Epoch epoch = 1 + random() % 9;
    auto [clock, expected] = clocks[random() % clocks.size()];
    auto other =
        step % 2 ? clocks[random() % clocks.size()]
                 : std::pair(ItemClock(item, epoch), PlainClock{{item, epoch}});
    clocks.emplace_back(clock.join(other.first), expected);
    join(clocks.back().second, other.second);
    expected = clocks.back().second;
    for (ItemNumber each : items)
      ASSERT_EQ(clocks.back().first.at(each), expected[each]);
  }
}

/// Items take steps in a random order. Beside the detector runs the textbook's
/// check, which compares each access with all that came before it.
class Trial {
public:
  explicit Trial(unsigned seed) : random(seed) {
    for (ItemNumber number = 0; number < 4; ++number)
      players.push_back({Item(number)});
  }

  /// Whether the detector, and the textbook, find a race in the next step.
  std::pair<bool, bool> step() {
    Player &player = players[random() % players.size()];
    for (int turns = static_cast<int>(random() % 3); turns > 0; --turns)
      synchronize(player, /*acquires=*/random() % 8, /*releases=*/false);
    std::pair<bool, bool> verdicts = access(player);
    for (int turns = static_cast<int>(random() % 4); turns > 0; --turns)
      synchronize(player, /*acquires=*/random() % 2, /*releases=*/true);
    return verdicts;
  }

  /// The pairs of different items' accesses that only a release kept legal.
  int orderedPairs = 0;

private:
  struct Player {
    Item item;
    Epoch epoch = 1;
    PlainClock known, released, observed;
  };
  struct Access {
    ItemNumber item;
    Epoch epoch;
    Kind kind;
    size_t begin, end;
  };

  void synchronize(Player &player, bool acquires, bool releases) {
    if (releases) {
      player.item.release();
      player.released = player.known;
      player.released[player.item.number] = player.epoch++;
    }
    size_t flag = random() % flags.size();
    EXPECT_FALSE(detector.update(player.item, 0, {&flags[flag], 1}, true));
    join(player.observed, flagClocks[flag]);
    join(flagClocks[flag], player.released);
    if (acquires) {
      player.item.acquire();
      join(player.known, player.observed);
    }
  }

  std::pair<bool, bool> access(Player &player) {
    size_t begin = random() % (memory.size() - 300), size = 1 + random() % 300;
    Access own{player.item.number, player.epoch,
               random() % 4 ? Kind::Load : Kind::Store, begin, begin + size};
    bool races = false;
    for (const Access &earlier : history)
      if (earlier.item != own.item && !alwaysCommute(earlier.kind, own.kind) &&
          earlier.begin < own.end && own.begin < earlier.end) {
        bool isOrdered = player.known[earlier.item] >= earlier.epoch;
        orderedPairs += isOrdered;
        races |= !isOrdered;
      }
    history.push_back(own);

    std::span bytes = std::span(memory).subspan(begin, size);
    std::vector value(size, std::byte(history.size()));
    std::optional<Race> race =
        own.kind == Kind::Load
            ? detector.load(player.item, 0, bytes)
            : detector.store(player.item, 0, bytes, value.data(), false);
    return {race.has_value(), races};
  }

  std::mt19937 random;
  RaceDetector detector{/*releases=*/true};
  std::vector<Player> players;
  std::vector<Access> history;
  std::array<std::byte, 2500> memory{};
  std::array<std::byte, 2> flags{};
  std::array<PlainClock, 2> flagClocks;
};

TEST(RaceDetector, FindsTheFirstRaceThatVectorClocksDo) {
  int races = 0, orderedPairs = 0;
  for (unsigned seed = 0; seed < 500; ++seed) {
    Trial trial(seed);
    bool hasRaced = false;
    // No two stores have the same value, which is a byte.
    for (int step = 0; step < 255 && !hasRaced; ++step) {
      auto [found, expected] = trial.step();
      ASSERT_EQ(found, expected) << "seed " << seed << ", step " << step;
      hasRaced = found;
    }
    races += hasRaced;
    orderedPairs += trial.orderedPairs;
  }
  EXPECT_GT(races, 100);
  EXPECT_GT(orderedPairs, 1000);
}

} // namespace
