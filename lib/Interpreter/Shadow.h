// Who has touched the bytes of one page of memory.
//
// Bytes with the same history form a run, so a row of a tile costs one entry
// whatever its length and dtype, and memory that nothing touches costs none.
#pragma once

#include "tile/Interpreter/RaceDetector.h"

#include <algorithm>
#include <array>
#include <utility>

namespace tile::races {

inline constexpr size_t pageBytes = 2048;

/// An access, at the head of a list of earlier ones of its kind.
struct Record {
  bool operator==(const Record &) const = default;

  ItemNumber item = 0;
  Epoch epoch = 0;
  /// The next is `Page::older[earlier - 1]`, unless this is 0.
  uint32_t earlier = 0;
  Site site : 30 = 0;
  /// Of a list of stores: whether they all gave the same value, and whether
  /// they are all scatters.
  bool areEqual : 1 = false, areScatters : 1 = false;
};

/// Of offsets in a page.
struct Range {
  bool empty() const { return begin >= end; }
  size_t size() const { return end - begin; }
  Range operator&(Range other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }

  uint16_t begin = 0, end = 0;
};

/// Maps ranges that do not overlap to records.
class Runs {
public:
  /// Calls `visit(part, record)` for the parts of `range` that have one.
  template <typename Visit>
  void forEach(Range range, Visit visit) const {
    auto run = std::ranges::upper_bound(runs, range.begin, {}, endOf);
    for (; run != runs.end() && run->range.begin < range.end; ++run)
      visit(run->range & range, *run);
  }

  /// Gives each part of `range` the optional record `change(part, old)`, where
  /// `old` is null if it had none.
  template <typename Change>
  void rewrite(Range range, Change change);

  size_t size() const { return runs.size(); }
  /// `range` must follow all others.
  void append(Range range, const Record &record) {
    runs.push_back({record, range});
  }

private:
  struct Run : Record {
    Range range;
  };
  static_assert(sizeof(Run) == 24, "it is what a lone element costs");

  static constexpr auto endOf = [](const Run &run) { return run.range.end; };

  std::vector<Run> runs;
};

template <typename Change>
void Runs::rewrite(Range range, Change change) {
  if (runs.empty() || runs.back().range.end < range.begin) {
    if (std::optional<Record> record = change(range, nullptr))
      append(range, *record);
    return;
  }

  thread_local std::vector<Run> scratch;
  std::vector<Run> &parts = scratch;
  parts.clear();
  auto keep = [&](Range part, const Record &record) {
    if (part.empty())
      return;
    if (!parts.empty() && parts.back().range.end == part.begin &&
        record == parts.back())
      parts.back().range.end = part.end;
    else
      parts.push_back({record, part});
  };
  auto replace = [&](Range part, const Record *old) {
    if (!part.empty())
      if (std::optional<Record> record = change(part, old))
        keep(part, *record);
  };

  // The runs that only adjoin the range are taken too, so that they can merge.
  auto first = std::ranges::lower_bound(runs, range.begin, {}, endOf);
  auto last = first;
  uint16_t next = range.begin;
  for (; last != runs.end() && last->range.begin <= range.end; ++last) {
    keep(last->range & Range{0, range.begin}, *last);
    replace({next, last->range.begin}, nullptr);
    replace(last->range & range, &*last);
    keep(last->range & Range{range.end, pageBytes}, *last);
    next = last->range.end;
  }
  replace({next, range.end}, nullptr);

  auto common = parts.begin() + std::min(last - first, std::ssize(parts));
  auto rest = runs.erase(std::copy(parts.begin(), common, first), last);
  runs.insert(rest, common, parts.end());
}

/// The runs of one kind of access. Inserting into a long vector is slow, so a
/// page that is in many pieces, as after a gather, has one for each section.
class Layer {
public:
  template <typename Visit>
  void forEach(Range range, Visit visit) {
    forEachSection(range,
                   [&](Runs &runs, Range part) { runs.forEach(part, visit); });
  }

  template <typename Change>
  void rewrite(Range range, Change change) {
    if (whole.size() > mostRuns)
      divide();
    forEachSection(range,
                   [&](Runs &runs, Range part) { runs.rewrite(part, change); });
  }

private:
  static constexpr size_t mostRuns = 32, sectionBytes = 128;
  using Sections = std::array<Runs, pageBytes / sectionBytes>;

  template <typename Visit>
  void forEachSection(Range range, Visit visit) {
    if (!sections)
      return visit(whole, range);
    while (!range.empty()) {
      size_t index = range.begin / sectionBytes;
      uint16_t end = std::min<size_t>(range.end, (index + 1) * sectionBytes);
      visit((*sections)[index], Range{std::exchange(range.begin, end), end});
    }
  }

  void divide() {
    sections = std::make_unique<Sections>();
    std::exchange(whole, {}).forEach(
        {0, pageBytes}, [&](Range range, const Record &record) {
          forEachSection(range, [&](Runs &runs, Range part) {
            runs.append(part, record);
          });
        });
  }

  Runs whole;
  std::unique_ptr<Sections> sections;
};

struct Page {
  /// Null at the end of a list.
  const Record *next(const Record &record) const {
    return record.earlier ? &older[record.earlier - 1] : nullptr;
  }

  Layer loads, stores, atomics;
  /// The tails of the lists, which the parts of a split run share.
  std::vector<Record> older;
};

} // namespace tile::races
