#include "tile/Runtime/CacheDirectory.h"

#include "tile/Support/Concat.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <sys/stat.h>

using namespace tile;
namespace fs = std::filesystem;

static constexpr size_t hashDigits = 64;
/// No live writer takes this long over a draft.
static constexpr std::time_t draftSeconds = 600;

static std::string_view environment(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

std::string tile::cacheDirectory() {
  if (auto chosen = environment("TILEWRIGHT_CACHE_DIR"); !chosen.empty())
    return std::string(chosen);
  if (auto caches = environment("XDG_CACHE_HOME"); caches.starts_with('/'))
    return concat(caches, "/tilewright");
  if (auto home = environment("HOME"); !home.empty())
    return concat(home, "/.cache/tilewright");
  return {};
}

Result<uint64_t> tile::cacheSizeLimit() {
  std::string_view text = environment("TILEWRIGHT_CACHE_SIZE");
  if (text.empty())
    return defaultCacheSize;
  uint64_t size = 0;
  auto [rest, error] = std::from_chars(text.begin(), text.end(), size);
  int shift = 0;
  for (std::string_view unit : {"", "K", "M", "G"}) {
    if (error == std::errc() && unit == std::string_view(rest, text.end()))
      return std::min(size, UINT64_MAX >> shift) << shift;
    shift += 10;
  }
  return Error{concat("TILEWRIGHT_CACHE_SIZE is '", text,
                      "', which is not a size such as 4096, 500M or 2G")};
}

/// The files whose names start with a hash and end with `suffix`.
static std::vector<CacheFile> listFiles(const std::string &directory,
                                        std::string_view suffix) {
  std::vector<CacheFile> files;
  std::error_code error;
  for (fs::directory_iterator each(directory, error), end; each != end;
       each.increment(error)) {
    std::string name = each->path().filename();
    struct stat status{};
    if (name.find_first_not_of("0123456789abcdef") == hashDigits &&
        name.ends_with(suffix) && lstat(each->path().c_str(), &status) == 0 &&
        S_ISREG(status.st_mode))
      files.push_back({each->path(), static_cast<uint64_t>(status.st_size),
                       static_cast<double>(status.st_mtim.tv_sec) +
                           static_cast<double>(status.st_mtim.tv_nsec) / 1e9});
  }
  std::ranges::sort(files, std::greater(), &CacheFile::lastUsed);
  return files;
}

std::vector<CacheFile> tile::listCache(const std::string &directory) {
  return listFiles(directory, ".tile");
}

Status tile::trimCache(const std::string &directory, uint64_t bytes) {
  Status outcome = Success{};
  auto remove = [&](const CacheFile &file) {
    if (std::error_code error; !fs::remove(file.path, error) && error)
      outcome =
          Error{concat("cannot remove ", file.path, ": ", error.message()),
                Error::Kind::System};
  };

  for (const CacheFile &draft : listFiles(directory, ".part"))
    if (draft.lastUsed < static_cast<double>(std::time(nullptr) - draftSeconds))
      remove(draft);
  uint64_t total = 0;
  for (const CacheFile &entry : listCache(directory)) {
    total += entry.bytes;
    if (total > bytes || bytes == 0)
      remove(entry);
  }
  return outcome;
}
