// Finding and running the programs that finish a compilation.
#pragma once

#include "Assembler.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallString.h"

namespace tile {

/// A temporary directory, in which a program runs with no shell around it.
class Workspace {
public:
  Workspace();
  Workspace(const Workspace &) = delete;
  ~Workspace();

  std::string pathOf(llvm::StringRef file) const;
  void write(llvm::StringRef file, llvm::StringRef contents);
  std::string read(llvm::StringRef file) const;

  /// The exit status. What the program printed is in the file `log`.
  Result<int> run(llvm::ArrayRef<llvm::StringRef> command);

private:
  llvm::SmallString<128> root;
  std::error_code error;
};

/// The directories of PATH.
std::vector<std::string> searchPath();

/// The first program of that name whose `--version` has a number of at least
/// `oldest` after `marker`.
std::optional<Assembler> findProgram(llvm::ArrayRef<std::string> directories,
                                     llvm::StringRef name,
                                     llvm::StringRef marker, int oldest);

/// The largest of the numbers that the one group of `pattern` matches.
uint32_t findLargest(llvm::StringRef log, llvm::StringRef pattern);

} // namespace tile
