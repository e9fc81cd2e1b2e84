// Replacing a file all at once, so that a failure leaves the old one whole.
#pragma once

#include <string>
#include <string_view>
#include <system_error>

namespace tile {

/// The next contents of a file, which lie beside it until they are committed.
/// Symbolic links stay links, and the file keeps its permissions. A pipe or a
/// device cannot be replaced and has nothing to lose, so it is simply written.
class Draft {
public:
  explicit Draft(const std::string &path);
  Draft(const Draft &) = delete;
  /// Removes what was not committed.
  ~Draft();

  /// The file, with its links followed.
  const std::string &target() const { return file; }
  /// Where the draft lies; empty for a pipe or a device.
  const std::string &path() const { return draft; }

  /// Takes all of the contents.
  std::error_code write(std::string_view bytes);
  std::error_code commit();

private:
  std::string file, draft;
  bool exists = false;
};

/// Readers see the old file or the new one, never a part.
std::error_code replaceFile(const std::string &path, std::string_view bytes);

} // namespace tile
