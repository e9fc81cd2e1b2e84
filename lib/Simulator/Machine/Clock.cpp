#include "Clock.h"

#include <algorithm>
#include <utility>

using namespace tile::sim;

static void joinRows(std::vector<Tick> &into, const std::vector<Tick> &from) {
  if (into.size() < from.size())
    into.resize(from.size());
  std::transform(from.begin(), from.end(), into.begin(), into.begin(),
                 [](Tick a, Tick b) { return std::max(a, b); });
}

void Clock::raise(Order order, Agent agent, Tick tick) {
  std::vector<Tick> &row = ticks[static_cast<int>(order)];
  if (row.size() <= agent)
    row.resize((agent | 31) + 1);
  row[agent] = std::max(row[agent], tick);
}

void Clock::join(const Clock &other) {
  for (size_t order = 0; order < ticks.size(); ++order)
    joinRows(ticks[order], other.ticks[order]);
}

void Clock::joinFenced(Order fenced, const Clock &other) {
  joinRows(ticks[static_cast<int>(fenced)],
           other.ticks[static_cast<int>(Order::Before)]);
}

SharedClock tile::sim::clockOf(Agent agent, Tick tick) {
  auto clock = std::make_shared<Clock>();
  clock->raise(Order::Before, agent, tick);
  return clock;
}

// NOLINTBEGIN(bugprone-return-const-ref-from-parameter): like std::max.
const SharedClock &JoinCache::join(const SharedClock &a, const SharedClock &b) {
  if (!b || a == b)
    return a;
  if (!a)
    return b;
  if (a != left || b != right) {
    auto clock = std::make_shared<Clock>(*a);
    clock->join(*b);
    left = a;
    right = b;
    joined = std::move(clock);
  }
  return joined;
}
// NOLINTEND(bugprone-return-const-ref-from-parameter)

bool Knowledge::knows(Order order, Agent agent, Tick at) const {
  if (learned && learned->at(order, agent) >= at)
    return true;
  if (order == Order::Before)
    return agent == self;
  const Fence &last = fences[static_cast<int>(order) - 1];
  if (agent == self)
    return last.tick >= at;
  return last.learned && last.learned->at(Order::Before, agent) >= at;
}

void Knowledge::fence(Order fenced) {
  fences[static_cast<int>(fenced) - 1] = {tick++, learned};
}

bool Arrivals::isNew(Order order, const SharedClock &from) {
  SharedClock &last = joined[static_cast<int>(order)];
  if (!from || from == last)
    return false;
  last = from;
  return true;
}

void Arrivals::releaseFenced(const Knowledge &knowledge) {
  if (isNew(Order::Before, knowledge.released.learned))
    clock.join(*knowledge.released.learned);
  add(knowledge.self, knowledge.released.tick);
}

void Arrivals::release(Knowledge &knowledge) {
  if (isNew(Order::Before, knowledge.learned))
    clock.join(*knowledge.learned);
  clock.raise(Order::Before, knowledge.self, knowledge.tick++);

  for (Order order : {Order::FencedShared, Order::FencedGlobal}) {
    const auto &fence = knowledge.fences[static_cast<int>(order) - 1];
    if (isNew(order, fence.learned))
      clock.joinFenced(order, *fence.learned);
    if (fence.tick)
      clock.raise(order, knowledge.self, fence.tick);
  }
}

SharedClock Arrivals::take() {
  joined = {};
  return std::make_shared<Clock>(std::exchange(clock, {}));
}
