#include "tile/Interpreter/ItemClock.h"

#include <algorithm>
#include <array>
#include <bit>

using namespace tile::races;

/// Of a Patricia trie. The items below a node agree with `item` in the bits
/// above `bit`, which tells its halves apart. A leaf has no such bit.
struct ItemClock::Node {
  bool sideOf(ItemNumber other) const { return other & bit; }

  ItemNumber item = 0, bit = 0;
  Epoch epoch = 0;
  std::array<ItemClock, 2> halves;
};

ItemClock::ItemClock(const Node &node) : root(std::make_shared<Node>(node)) {}

ItemClock::ItemClock(ItemNumber item, Epoch epoch)
    : ItemClock(Node{.item = item, .epoch = epoch}) {}

Epoch ItemClock::at(ItemNumber item) const {
  const Node *node = root.get();
  while (node && node->bit)
    node = node->halves[node->sideOf(item)].root.get();
  return node && node->item == item ? node->epoch : 0;
}

ItemClock ItemClock::join(const ItemClock &other) const {
  if (!root || !other || *this == other)
    return root ? *this : other;
  const Node &a = *root, &b = *other.root;
  ItemNumber firstDifference = std::bit_floor(a.item ^ b.item);
  Node joined{.item = a.item, .bit = std::max({a.bit, b.bit, firstDifference})};
  if (!joined.bit)
    return a.epoch > b.epoch ? *this : other;

  for (bool side : {false, true}) {
    auto half = [&](const ItemClock &clock) {
      if (clock.root->bit == joined.bit)
        return clock.root->halves[side];
      return joined.sideOf(clock.root->item) == side ? clock : ItemClock();
    };
    joined.halves[side] = half(*this).join(half(other));
  }
  if (joined.halves == b.halves)
    return other;
  return joined.halves == a.halves ? *this : ItemClock(joined);
}
