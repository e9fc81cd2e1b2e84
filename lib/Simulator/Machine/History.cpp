#include "History.h"

#include <algorithm>
#include <tuple>

using namespace tile::sim;

/// Of two accesses with the same key, whoever knows of the later knows of both.
static auto keyOf(const Access &access) {
  return std::tuple(access.block, access.agent, access.bytes);
}

static void dropSuperseded(std::vector<Access> &list) {
  std::ranges::sort(list, {}, [](const Access &access) {
    return std::pair(keyOf(access), ~access.tick);
  });
  list.erase(std::ranges::unique(list, {}, keyOf).begin(), list.end());
}

void History::record(const Access &access) {
  if (access.mode != Mode::Read)
    written |= access.bytes;
  if (access.mode == Mode::Write) {
    for (std::vector<Access> &list : accesses) {
      for (Access &earlier : list)
        earlier.bytes &= ~access.bytes;
      std::erase_if(list, [](const Access &earlier) { return !earlier.bytes; });
    }
  }

  std::vector<Access> &list = accesses[static_cast<int>(access.mode)];
  if (!list.empty() && keyOf(list.back()) == keyOf(access)) {
    list.back() = access;
    return;
  }
  // Tidying only in place of growing keeps a read at constant cost.
  if (list.size() == list.capacity() && list.size() >= 32) {
    dropSuperseded(list);
    list.reserve(2 * list.size());
  }
  list.push_back(access);
}
