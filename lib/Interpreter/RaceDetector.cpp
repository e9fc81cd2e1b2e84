#include "tile/Interpreter/RaceDetector.h"

#include "Shadow.h"

#include "tile/Support/Concat.h"

#include <cstring>
#include <mutex>
#include <unordered_map>

using namespace tile::races;

void Item::release() {
  released = knowledge().join({number, epoch++});
  found = {};
  left = released;
}

void Item::exchange(ItemClock &element) {
  if (element != found) {
    found = element;
    left = element.join(released);
  }
  if (element && (observed.empty() || observed.back() != element))
    observed.push_back(element);
  element = left;
}

const ItemClock &Item::knowledge() {
  for (const ItemClock &clock : std::span(observed).first(acquired))
    known = known.join(clock);
  observed.erase(observed.begin(),
                 observed.begin() + static_cast<ptrdiff_t>(acquired));
  acquired = 0;
  return known;
}

std::string
Race::describe(std::string_view place,
               const std::function<std::string(const Party &)> &cite) const {
  auto has = [&](Kind kind) {
    return earlier.kind == kind || later.kind == kind;
  };
  std::string what = concat("two items store to ", place);
  if (has(Kind::Load))
    what = concat("one item loads ", place, ", and another ",
                  has(Kind::Store) ? "stores to it" : "updates it atomically");
  else if (has(Kind::Atomic))
    what = concat("one item stores to ", place,
                  ", and another updates it atomically");
  return concat("overlapping items: ", what,
                ", so the result depends on which wins the race\n  ",
                cite(earlier), "\n  ", cite(later),
                has(Kind::Load)
                    ? "\nIf the loaded value is not needed, mask the load."
                    : "");
}

/// A share of the pages, so that threads seldom wait for each other.
struct RaceDetector::Shard {
  std::mutex mutex;
  std::unordered_map<uintptr_t, Page> pages;
  /// What has been released to each element.
  std::unordered_map<const std::byte *, ItemClock> clocks;
};

/// The part of one access that lies in one page.
class RaceDetector::Visit {
public:
  /// Finds a race unless all in the list happen before this access.
  void requireAfter(Range part, const Record &list, Kind kind) {
    for (const Record *record = &list; record && !race;
         record = page.next(*record))
      if (!follows(*record))
        race = {base + part.begin,
                {record->item, record->site, kind},
                {item.number, own.site, ownKind}};
  }

  void requireAfter(Layer &layer, Kind kind) {
    layer.forEach(range, [&](Range part, const Record &list) {
      requireAfter(part, list, kind);
    });
  }

  /// `list`, which may be null, with this access in it.
  Record addTo(const Record *list) {
    if (!list)
      return own;
    Record head = own;
    // What follows an item's later access also follows its earlier one. Asking
    // after other items is cheap only if nothing is released.
    if (list->item == item.number || (!releases && follows(*list))) {
      head.earlier = list->earlier;
      return head;
    }
    // Without releases, nothing follows both of two unordered accesses.
    if (!releases && list->earlier)
      return *list;
    if (page.older.empty() || page.older.back() != *list)
      page.older.push_back(*list);
    head.earlier = page.older.size();
    return head;
  }

  /// The list of stores, once this one has given `part` a value.
  Record addStore(Range part, const Record *list, bool isEqual, bool scatters) {
    Record head = own;
    head.areEqual = true;
    head.areScatters = scatters;
    if (!list)
      return head;
    isEqual &= list->areEqual;
    scatters &= list->areScatters;
    if (isEqual || scatters) {
      head = addTo(list);
      head.areEqual = isEqual;
      head.areScatters = scatters;
      return head;
    }
    requireAfter(part, *list, Kind::Store);
    // Another item's store would have met what this one stored before, too.
    for (; list; list = page.next(*list))
      if (list->item == item.number)
        head.areEqual = head.areScatters = false;
    return head;
  }

  /// Once a store follows a whole list, it stands for the tail.
  void dropTails(Layer &layer) const {
    layer.rewrite(range, [](Range, const Record *list) {
      std::optional<Record> head;
      if (list)
        head.emplace(*list).earlier = 0;
      return head;
    });
  }

  bool follows(const Record &record) {
    return record.item == item.number ||
           item.knowledge().at(record.item) >= record.epoch;
  }

  Item &item;
  Record own;
  Kind ownKind;
  bool releases;
  Shard &shard;
  Page &page;
  /// Where the page starts.
  const std::byte *base;
  Range range;
  std::optional<Race> race;
};

/// A prime, so that no stride favours a few.
static constexpr size_t shardCount = 61;

RaceDetector::RaceDetector(bool releases)
    : releases(releases), shards(shardCount) {}

RaceDetector::~RaceDetector() = default;

template <typename Action>
std::optional<Race> RaceDetector::visitPages(Item &item, Site site, Kind kind,
                                             std::span<const std::byte> memory,
                                             Action action) {
  while (!memory.empty()) {
    auto address = reinterpret_cast<uintptr_t>(memory.data());
    uint16_t begin = address % pageBytes;
    uint16_t end = std::min(pageBytes, begin + memory.size());
    Shard &shard = shards[address / pageBytes % shardCount];
    std::scoped_lock lock(shard.mutex);
    Visit visit{.item = item,
                .own = {.item = item.number, .epoch = item.epoch, .site = site},
                .ownKind = kind,
                .releases = releases,
                .shard = shard,
                .page = shard.pages[address / pageBytes],
                .base = memory.data() - begin,
                .range = {begin, end}};
    action(visit);
    if (visit.race)
      return visit.race;
    memory = memory.subspan(end - begin);
  }
  return std::nullopt;
}

std::optional<Race> RaceDetector::load(Item &item, Site site,
                                       std::span<const std::byte> memory) {
  return visitPages(item, site, Kind::Load, memory, [](Visit &visit) {
    Page &page = visit.page;
    visit.requireAfter(page.stores, Kind::Store);
    visit.requireAfter(page.atomics, Kind::Atomic);
    page.loads.rewrite(visit.range, [&](Range, const Record *list) {
      return visit.addTo(list);
    });
  });
}

std::optional<Race> RaceDetector::store(Item &item, Site site,
                                        std::span<std::byte> memory,
                                        const std::byte *value, bool scatters) {
  return visitPages(item, site, Kind::Store, memory, [&](Visit &visit) {
    Page &page = visit.page;
    auto offsetOf = [&](Range part) {
      return visit.base + part.begin - memory.data();
    };
    page.stores.rewrite(visit.range, [&](Range part, const Record *list) {
      ptrdiff_t at = offsetOf(part);
      bool isEqual =
          list && std::memcmp(&memory[at], value + at, part.size()) == 0;
      return visit.addStore(part, list, isEqual, scatters);
    });
    visit.requireAfter(page.loads, Kind::Load);
    visit.requireAfter(page.atomics, Kind::Atomic);
    if (releases) {
      visit.dropTails(page.loads);
      visit.dropTails(page.atomics);
    }
    ptrdiff_t at = offsetOf(visit.range);
    std::memcpy(&memory[at], value + at, visit.range.size());
  });
}

std::optional<Race> RaceDetector::update(Item &item, Site site,
                                         std::span<const std::byte> memory,
                                         bool fetches,
                                         const std::function<void()> &perform) {
  item.hasFetched |= fetches;
  return visitPages(item, site, Kind::Atomic, memory, [&](Visit &visit) {
    Page &page = visit.page;
    visit.requireAfter(page.stores, Kind::Store);
    visit.requireAfter(page.loads, Kind::Load);
    page.atomics.rewrite(visit.range, [&](Range, const Record *list) {
      return visit.addTo(fetches ? nullptr : list);
    });
    if (visit.base + visit.range.begin != memory.data())
      return;
    auto &clocks = visit.shard.clocks;
    if (releases && (item.released || clocks.contains(memory.data())))
      item.exchange(clocks[memory.data()]);
    if (perform)
      perform();
  });
}
