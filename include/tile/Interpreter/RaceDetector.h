// Finds the results that depend on the order of a grid's items. The interpreter
// and the simulator both tell it of their accesses, and so apply one rule.
//
// Two items race if they touch one byte, neither access happens before the
// other, and the two do not commute:
//
//              load    store           scatter         atomic
//   load       -       race            race            race
//   store              unless equal    unless equal    race
//   scatter                            -               race
//   atomic                                             -
//
// "Equal" means that the byte is only ever given one value, as when every item
// that finds something sets a flag. One access happens before another through
//
//   - a release, an atomic on some element, a later one on it, and an acquire;
//   - a nest: an inner item follows what its outer item has done;
//   - an old value: an atomic that returns one follows the earlier atomics on
//     its element, so the item that comes last may read or reset a counter.
//
// None of this depends on which item happened to run first, or on whether two
// ran at once. It sees one run, though: an item that is ordered after another
// only because it drew the later ticket this time is not reported.
#pragma once

#include "tile/Interpreter/ItemClock.h"

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tile::races {

/// Stands for the operation that makes an access. It is below 2^30.
using Site = uint32_t;

enum class Kind : uint8_t { Load, Store, Scatter, Atomic };

/// Whether any two accesses of these kinds may come in either order.
constexpr bool alwaysCommute(Kind a, Kind b) {
  return a == b && a != Kind::Store;
}

/// What one item knows of the others. One thread at a time may use it.
class Item {
public:
  explicit Item(ItemNumber number) : number(number) {}

  /// Its later atomics will pass on all that it has done or learned so far.
  void release();
  /// Learns what its atomics so far have been passed. An item that has looked
  /// at no old value cannot tell who came before it, and so may rely on
  /// nothing.
  void acquire() { acquired = hasFetched ? observed.size() : 0; }
  /// Learns what `outer` had done and learned at its last release.
  void follow(const Item &outer) {
    known = outer.released;
    hasFetched = outer.hasFetched;
  }

  const ItemNumber number;

private:
  friend class RaceDetector;

  /// Passes clocks to and from an element that it updates atomically.
  void exchange(ItemClock &element);
  const ItemClock &knowledge();

  Epoch epoch = 1;
  bool hasFetched = false;
  ItemClock known, released;
  /// The first `acquired` are joined to `known` only if that is consulted.
  std::vector<ItemClock> observed;
  size_t acquired = 0;
  /// What its last exchange found in an element and left there. The next
  /// element of a tile is likely to hold the same.
  ItemClock found, left;
};

struct Race {
  struct Party {
    ItemNumber item;
    Site site;
    /// A scatter counts as a store.
    Kind kind;
  };

  /// The whole message. `place` names `address`, and `cite` gives a party's
  /// line, as in "k.py:3:5: load by item 2".
  std::string
  describe(std::string_view place,
           const std::function<std::string(const Party &)> &cite) const;

  const std::byte *address;
  Party earlier, later;
};

/// Watches one grid, with its inner one. Any number of threads may use it.
class RaceDetector {
public:
  /// Unless the kernel `releases`, a byte's history stays short.
  explicit RaceDetector(bool releases);
  ~RaceDetector();

  std::optional<Race> load(Item &item, Site site,
                           std::span<const std::byte> memory);
  /// Also copies `value` there, so that no other store comes in between.
  std::optional<Race> store(Item &item, Site site, std::span<std::byte> memory,
                            const std::byte *value, bool scatters);
  /// Calls `perform` likewise. It `fetches` if the item sees the old value.
  std::optional<Race> update(Item &item, Site site,
                             std::span<const std::byte> memory, bool fetches,
                             const std::function<void()> &perform = {});

private:
  class Visit;
  struct Shard;

  /// Calls `action(visit)` for each page of `memory`, under that page's lock.
  template <typename Action>
  std::optional<Race> visitPages(Item &item, Site site, Kind kind,
                                 std::span<const std::byte> memory,
                                 Action action);

  const bool releases;
  std::vector<Shard> shards;
};

} // namespace tile::races
