#include "tile/Runtime/Cache.h"

#include "tile/Artifact/Format.h"
#include "tile/Artifact/Sha256.h"
#include "tile/Support/Concat.h"

#include <cstdlib>
#include <filesystem>

using namespace tile;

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
  return saveArtifact(artifact, path);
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

  Status stored = store(*artifact, directory, path);
  auto isFirstTrouble = [&] {
    std::scoped_lock lock(mutex);
    return troubledDirectories.insert(directory).second;
  };
  if (!stored && isFirstTrouble())
    warn(concat(
        "compiled kernels are not kept on disk: ", stored.error().message,
        "; set TILEWRIGHT_CACHE_DIR to a writable directory"));
  return artifact;
}
