#include "tile/Runtime/Cache.h"

#include "tile/Artifact/Format.h"
#include "tile/Artifact/Sha256.h"
#include "tile/Support/Concat.h"

#include <fcntl.h>
#include <filesystem>
#include <sys/stat.h>

using namespace tile;

static std::string fileNameOf(Cache::Key key) {
  // The lengths keep {"ab", "c"} apart from {"a", "bc"}.
  std::string joined;
  for (std::string_view part : key)
    joined += concat(part.size(), ':', part);
  return sha256(joined) + ".tile";
}

static Status store(const Artifact &artifact, const std::string &directory,
                    const std::string &path) {
  if (directory.empty())
    return Error{"there is no home directory"};
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error)
    return Error{concat("cannot create ", directory, ": ", error.message())};
  // What is there could not be loaded. If it is a link, saving would follow it.
  if (std::filesystem::is_symlink(path, error))
    std::filesystem::remove(path, error);
  return saveArtifact(artifact, path);
}

/// Listing a large directory takes a while, so the entry's hash draws lots: on
/// average, some process trims whenever 1/32 of the limit has been written.
static bool isTimeToTrim(const std::string &path, uint64_t limit) {
  std::error_code ignored;
  return std::hash<std::string>()(path) % (limit / 32 + 1) <
         std::filesystem::file_size(path, ignored);
}

/// An error is the text of a warning.
static Status keep(const Artifact &artifact, const std::string &directory,
                   const std::string &path) {
  Result<uint64_t> chosen = cacheSizeLimit();
  uint64_t limit = chosen ? *chosen : defaultCacheSize;
  if (limit == 0)
    return Success{};
  if (Status stored = store(artifact, directory, path); !stored)
    return Error{concat(
        "compiled kernels are not kept on disk: ", stored.error().message,
        "; set TILEWRIGHT_CACHE_DIR to a writable directory")};
  if (isTimeToTrim(path, limit))
    if (Status trimmed = trimCache(directory, limit); !trimmed)
      return trimmed;
  return chosen ? Status(Success{}) : chosen.error();
}

Result<SharedArtifact>
Cache::get(const std::string &directory, Key key,
           const std::function<Result<Artifact>()> &compile,
           const WarningHandler &warn) {
  std::string path = concat(directory, '/', fileNameOf(key));
  Entry &entry = [&]() -> Entry & {
    std::scoped_lock lock(mutex);
    return entries[path];
  }();

  std::unique_lock entryLock(entry.mutex);
  if (entry.artifact)
    return entry.artifact;
  if (!directory.empty()) {
    if (Result<Artifact> found = loadArtifact(path)) {
      // Marks it as used. A file system may not record reads.
      utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
      entry.artifact = std::make_shared<const Artifact>(std::move(*found));
      return entry.artifact;
    }
  }
  Result<Artifact> compiled = compile();
  if (!compiled)
    return compiled.error();
  auto artifact = std::make_shared<const Artifact>(std::move(*compiled));
  entry.artifact = artifact;
  // `warn` may take locks of its own, such as Python's.
  entryLock.unlock();

  Status kept = keep(*artifact, directory, path);
  auto isFirstTrouble = [&] {
    std::scoped_lock lock(mutex);
    return troubledDirectories.insert(directory).second;
  };
  if (!kept && isFirstTrouble())
    warn(kept.error().message);
  return artifact;
}
