#include "tile/Artifact/Draft.h"

#include "tile/Support/Concat.h"

#include <fcntl.h>
#include <filesystem>
#include <random>
#include <sys/stat.h>
#include <unistd.h>

using namespace tile;
namespace fs = std::filesystem;

static std::error_code lastError() { return {errno, std::generic_category()}; }

/// The last link may point at a file that does not exist yet. One in /proc,
/// where /dev/stdout leads, stands for a descriptor and not for a path.
static fs::path followLinks(fs::path path) {
  // Linux gives up after as many.
  constexpr int mostLinks = 40;
  for (int i = 0; i < mostLinks; ++i) {
    std::error_code error;
    fs::path directory =
        fs::canonical(fs::path(".") / path.parent_path(), error);
    if (error)
      break;
    path = directory / path.filename();
    fs::path next = fs::read_symlink(path, error);
    if (error || path.native().starts_with("/proc/"))
      break;
    path = directory / next;
  }
  return path;
}

Draft::Draft(const std::string &path) : file(followLinks(path)) {
  struct stat status{};
  if (lstat(file.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    return;
  // With the suffix, it must still be a name that file systems take.
  constexpr size_t longestStem = 128;
  std::string stem = fs::path(file).filename().native().substr(0, longestStem);
  std::random_device random;
  draft = fs::path(file).replace_filename(
      concat(stem, '.', random(), '-', random(), ".part"));
}

Draft::~Draft() {
  if (exists)
    unlink(draft.c_str());
}

static std::error_code writeAndClose(int descriptor, std::string_view bytes) {
  std::error_code error;
  while (!bytes.empty() && !error) {
    ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0)
      bytes.remove_prefix(written);
    else if (errno != EINTR)
      error = lastError();
  }
  return close(descriptor) == 0 || error ? error : lastError();
}

std::error_code Draft::write(std::string_view bytes) {
  constexpr int forWriting = O_WRONLY | O_CLOEXEC;
  if (draft.empty()) {
    int descriptor = open(file.c_str(), forWriting | O_TRUNC);
    return descriptor < 0 ? lastError() : writeAndClose(descriptor, bytes);
  }

  struct stat old{};
  bool replaces = stat(file.c_str(), &old) == 0;
  if (replaces && access(file.c_str(), W_OK) != 0)
    return lastError();
  int descriptor = open(draft.c_str(), forWriting | O_CREAT | O_EXCL,
                        replaces ? 0600 : 0666);
  if (descriptor < 0)
    return lastError();
  exists = true;
  if (replaces) {
    // Only some users may give a file away, and only some disks keep modes.
    std::ignore = fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                  fchown(descriptor, -1, old.st_gid) == 0;
    std::ignore = fchmod(descriptor, old.st_mode & ACCESSPERMS);
  }
  return writeAndClose(descriptor, bytes);
}

std::error_code Draft::commit() {
  if (exists && rename(draft.c_str(), file.c_str()) != 0)
    return lastError();
  exists = false;
  return {};
}

std::error_code tile::replaceFile(const std::string &path,
                                  std::string_view bytes) {
  Draft draft(path);
  std::error_code error = draft.write(bytes);
  return error ? error : draft.commit();
}
