// Where the cache keeps its files, and how many. Other processes may add and
// remove files at any time, and a file that is not the cache's is left alone.
#pragma once

#include "tile/Support/Result.h"

#include <cstdint>
#include <string>
#include <vector>

namespace tile {

/// TILEWRIGHT_CACHE_DIR, else `tilewright` in the user's cache directory. Empty
/// if the user has none.
std::string cacheDirectory();

inline constexpr uint64_t defaultCacheSize = uint64_t{1} << 30;

/// TILEWRIGHT_CACHE_SIZE, in bytes, else the default.
Result<uint64_t> cacheSizeLimit();

struct CacheFile {
  std::string path;
  uint64_t bytes;
  /// In seconds since 1970.
  double lastUsed;
};

/// The entries, most recently used first.
std::vector<CacheFile> listCache(const std::string &directory);

/// Removes the least recently used entries until `bytes` hold the rest, and
/// what writers that were killed left behind.
Status trimCache(const std::string &directory, uint64_t bytes);

} // namespace tile
