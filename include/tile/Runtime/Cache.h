// Compiled kernels, kept in memory and on disk.
//
// An entry is an artifact file named by the hash of its key. It appears by a
// rename and carries a checksum, so processes share a directory with no lock,
// and whatever is missing or damaged is simply compiled again.
#pragma once

#include "tile/Artifact/Artifact.h"
#include "tile/Runtime/CacheDirectory.h"

#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

namespace tile {

using SharedArtifact = std::shared_ptr<const Artifact>;
using WarningHandler = std::function<void(const std::string &message)>;

/// Safe to share between threads.
class Cache {
public:
  /// Everything that determines an artifact.
  using Key = std::initializer_list<std::string_view>;

  /// The entry for `key` in `directory`, which `compile` makes if need be.
  /// Threads that want the same entry wait for one of them to make it. Old
  /// entries make room for it, within `cacheSizeLimit`. Trouble with the disk
  /// is never an error: `warn` hears of it, once a directory.
  Result<SharedArtifact> get(const std::string &directory, Key key,
                             const std::function<Result<Artifact>()> &compile,
                             const WarningHandler &warn);

private:
  struct Entry {
    std::mutex mutex;
    SharedArtifact artifact;
  };

  std::mutex mutex;
  /// By path.
  std::map<std::string, Entry> entries;
  std::set<std::string> troubledDirectories;
};

} // namespace tile
