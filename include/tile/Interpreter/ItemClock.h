// Which accesses of other items happen before an item's own: a vector clock.
//
// A million items that count themselves off on one counter hold a million
// clocks, each a little more than the last. So a clock is an immutable trie
// over the items' numbers. Clocks share what they have in common, and a join
// looks only at where they differ.
#pragma once

#include <cstdint>
#include <memory>

namespace tile::races {

using ItemNumber = uint64_t;
/// Each release ends one of an item's epochs. The first is 1.
using Epoch = uint32_t;

class ItemClock {
public:
  ItemClock() = default;
  /// Knows only of `item`, up to the end of `epoch`.
  ItemClock(ItemNumber item, Epoch epoch);

  /// The last epoch of `item` that is known to be over, or 0.
  Epoch at(ItemNumber item) const;
  ItemClock join(const ItemClock &other) const;

  explicit operator bool() const { return root != nullptr; }
  /// Of the same trie, not merely of equal ones.
  bool operator==(const ItemClock &) const = default;

private:
  struct Node;
  explicit ItemClock(const Node &node);

  std::shared_ptr<const Node> root;
};

} // namespace tile::races
