// Tells a `RaceDetector` what the items of a running grid do.
#pragma once

#include "Frame.h"

#include "tile/Interpreter/RaceDetector.h"

#include "llvm/ADT/MapVector.h"

#include <cstring>
#include <map>
#include <mutex>

namespace tile::interpreter {

/// An item's roles are threads, which take turns at what it knows.
struct WatchedItem : races::Item {
  using Item::Item;

  std::mutex mutex;
};

/// Lasts for one run of an outermost grid.
class Watch {
public:
  /// Null if no two items could race, whatever they compute: as when each array
  /// is only loaded from, or only scattered to, or only updated atomically.
  static std::unique_ptr<Watch> create(GridOp grid, Frame &frame);
  explicit Watch(bool releases) : detector(releases) {}

  /// Numbers the `items` of a grid consecutively, and returns the first.
  races::ItemNumber enrol(llvm::ArrayRef<int64_t> counts, int64_t items,
                          const WatchedItem *outer);
  /// The item that a `tile.begin_item` names.
  WatchedItem &named(uint32_t number);

private:
  friend class WatchedAccess;

  struct Traits {
    races::Kind kind = races::Kind::Load;
    /// Whether it is an atomic whose old values matter.
    bool fetches = false;
  };
  struct Enrolment {
    llvm::SmallVector<int64_t, 2> counts;
    std::optional<races::ItemNumber> outer;
  };

  std::string describeItem(races::ItemNumber number) const;

  races::RaceDetector detector;
  /// The accesses that may race. Their positions are their sites.
  llvm::MapVector<mlir::Operation *, Traits> accesses;

  std::mutex mutex;
  /// By the number of their first item.
  std::map<races::ItemNumber, Enrolment> grids;
  races::ItemNumber enrolled = 0;
  std::map<uint32_t, WatchedItem> namedItems;
};

/// One run of a load, a store or an atomic. It takes the elements one by one,
/// by their offsets in the array, and passes neighbours on together.
class WatchedAccess {
public:
  WatchedAccess(mlir::Operation *op, Frame &frame);

  /// If not, only `finish` may be called.
  bool isWatched() const { return lock.owns_lock(); }

  races::Item &item() const { return *frame.item; }
  void load(int64_t offset) { extendTo(offset); }
  /// The element is written by the time of `finish`.
  void store(int64_t offset, uint64_t bits) {
    extendTo(offset);
    size_t size = stored.size();
    stored.resize_for_overwrite(size + sizeof bits);
    std::memcpy(&stored[size], &bits, sizeof bits);
    stored.truncate(size + elementBytes);
  }
  void update(int64_t offset, llvm::function_ref<void()> perform);

  /// Ends the call with an error if there was a race.
  mlir::LogicalResult finish();

private:
  void extendTo(int64_t offset) {
    if (offset != end)
      restartAt(offset);
    ++end;
  }
  /// Passes on the elements so far.
  void restartAt(int64_t offset);

  mlir::Operation *op;
  Frame &frame;
  std::unique_lock<std::mutex> lock;
  races::Site site = 0;
  Watch::Traits traits;
  std::byte *base = nullptr;
  int64_t elementBytes = 0;
  /// The elements that the detector has yet to hear of.
  int64_t first = 0, end = 0;
  llvm::SmallVector<std::byte, 1024> stored;
  std::optional<races::Race> race;
};

} // namespace tile::interpreter
