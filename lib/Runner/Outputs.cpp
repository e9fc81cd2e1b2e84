#include "Outputs.h"

#include "tile/Support/Concat.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace tile;
namespace fs = llvm::sys::fs;

namespace {

struct Replacement {
  const Output *output;
  /// With its links followed, so that they stay links.
  llvm::SmallString<128> target;
  llvm::SmallString<128> temporary;
};

std::error_code resolve(llvm::StringRef path,
                        llvm::SmallVectorImpl<char> &target) {
  if (fs::exists(path))
    return fs::real_path(path, target);
  llvm::StringRef directory = llvm::sys::path::parent_path(path);
  std::error_code error =
      fs::real_path(directory.empty() ? "." : directory, target);
  llvm::sys::path::append(target, llvm::sys::path::filename(path));
  return error;
}

std::error_code writeAndClose(int descriptor, const NpyArray &array) {
  llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
  array.write(stream);
  stream.close();
  std::error_code error = stream.error();
  stream.clear_error();
  return error;
}

std::error_code prepare(Replacement &replacement) {
  const Output &output = *replacement.output;
  fs::file_status status;
  bool exists = !fs::status(output.path, status);
  int descriptor = -1;
  // A pipe or a device cannot be replaced, and has nothing to lose.
  if (exists && !fs::is_regular_file(status)) {
    std::error_code error = fs::openFileForWrite(output.path, descriptor);
    return error ? error : writeAndClose(descriptor, *output.array);
  }
  if (exists && !fs::can_write(output.path))
    return std::make_error_code(std::errc::permission_denied);
  if (std::error_code error = resolve(output.path, replacement.target))
    return error;

  // The target's own name is no pattern: it may hold a percent sign.
  llvm::SmallString<128> name, path = replacement.target;
  fs::createUniquePath(".tile-run-%%%%%%%%%%%%", name, /*MakeAbsolute=*/false);
  llvm::sys::path::remove_filename(path);
  llvm::sys::path::append(path, name);
  if (std::error_code error =
          fs::openFileForWrite(path, descriptor, fs::CD_CreateNew))
    return error;
  replacement.temporary = path;
  std::error_code error = writeAndClose(descriptor, *output.array);
  return error || !exists ? error
                          : fs::setPermissions(path, status.permissions());
}

Error cannotWrite(const Replacement &replacement, std::string_view why) {
  return {concat("cannot write ", replacement.output->path, ": ", why),
          Error::Kind::System};
}

} // namespace

Status tile::saveOutputs(std::span<const Output> outputs) {
  std::vector<Replacement> replacements;
  llvm::scope_exit cleanUp([&] {
    for (const Replacement &replacement : replacements)
      if (!replacement.temporary.empty())
        std::ignore = fs::remove(replacement.temporary);
  });

  for (const Output &output : outputs) {
    Replacement &next = replacements.emplace_back(&output);
    if (std::error_code error = prepare(next))
      return cannotWrite(next, error.message());
    for (const Replacement &other : replacements)
      if (!next.target.empty() && other.target == next.target &&
          other.output->array != output.array)
        return cannotWrite(next, "two arrays would go there");
  }
  for (Replacement &replacement : replacements) {
    if (replacement.temporary.empty())
      continue;
    if (std::error_code error =
            fs::rename(replacement.temporary, replacement.target))
      return cannotWrite(replacement, error.message());
    replacement.temporary.clear();
  }
  return Success{};
}
