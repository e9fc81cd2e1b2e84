// Finding and running the programs that finish a compilation.
#pragma once

#include "tile/Support/Result.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/VersionTuple.h"

#include <vector>

namespace tile {

struct Program {
  /// For a command that wants the names of files.
  static constexpr llvm::StringLiteral standardInput = "/proc/self/fd/0",
                                       standardOutput = "/proc/self/fd/1";

  struct Outcome {
    bool succeeded;
    /// What it wrote to standard output, and to standard error.
    std::string output, log;
  };

  /// With no shell around it. Its streams are files in memory, so it needs no
  /// disk and leaves nothing behind. It dies with this process, or when this
  /// worker is stopped. An error if it could not start, or did not reach its
  /// end.
  Result<Outcome> run(llvm::ArrayRef<llvm::StringRef> arguments,
                      llvm::StringRef input = {}) const;

  /// The program at `path`, whose `--version` has a release after `marker`.
  static Result<Program> at(const std::string &path, llvm::StringRef marker);

  std::string path;
  /// All that `--version` prints.
  std::string version;
  /// Its first two numbers.
  llvm::VersionTuple release;
};

/// The directories of PATH.
std::vector<std::string> searchPath();

/// The programs of that name in `directories`, newest first, but none from
/// before the release `oldest`. An error if that leaves none, and one is
/// broken.
Result<std::vector<Program>>
findPrograms(llvm::ArrayRef<std::string> directories, llvm::StringRef name,
             llvm::StringRef marker, unsigned oldest);

/// The largest of the numbers that the one group of `pattern` matches.
uint32_t findLargest(llvm::StringRef log, llvm::StringRef pattern);

} // namespace tile
