// The process of a command-line tool: its signals, its files and its errors.
#pragma once

#include "tile/Support/Result.h"

#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"

namespace tile::tool {

/// It exists for as long as the tool runs.
class Process : llvm::InitLLVM {
public:
  Process(llvm::StringRef name, int &argc, char **&argv);
};

/// Prints the error after the tool's name, and returns the exit status.
int fail(const Error &error);

/// Calls `work` on a worker, and returns its exit status.
int run(llvm::function_ref<int()> work);

/// `-` is standard input.
Result<std::unique_ptr<llvm::MemoryBuffer>> read(const std::string &path);

/// `-` is standard output. A file is replaced whole, or left as it was.
Status write(const std::string &path, std::string_view bytes);

} // namespace tile::tool
