// NVIDIA's ptxas, where the machine has one.
#pragma once

#include "tile/Artifact/Artifact.h"
#include "tile/Compiler/Options.h"
#include "tile/Support/Result.h"

#include <optional>
#include <string>
#include <vector>

namespace tile {

struct Assembler {
  /// The first that is recent enough, on PATH, under CUDA_HOME, under
  /// /usr/local/cuda, or in a directory given to `addAssemblerDirectory`.
  static std::optional<Assembler> find();

  struct Output {
    std::string cubin;
    ThreadResources resources;
    /// What it did that costs speed, and still called a success.
    std::vector<std::string> complaints;
  };

  /// The error's kind is `Input` if the code needs more than the chip has,
  /// `System` if the assembler could not run, and otherwise `Bug`.
  Result<Output> assemble(const std::string &ptx, const Options &options) const;

  std::string path;
  /// All that `--version` prints.
  std::string version;
};

} // namespace tile
