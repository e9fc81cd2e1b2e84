// The program that turns code into a binary: NVIDIA's ptxas, where the machine
// has one. For AMD, see CodeObject.h.
#pragma once

#include "tile/Artifact/Artifact.h"
#include "tile/Compiler/Options.h"
#include "tile/Support/Result.h"

#include <optional>
#include <string>
#include <vector>

namespace tile {

struct Assembler {
  /// PATH, the `bin` of CUDA_HOME and of /usr/local/cuda, and the directories
  /// given to `addAssemblerDirectory`.
  static std::vector<std::string> directories();

  /// The first in those that is recent enough.
  static std::optional<Assembler> find();

  struct Output {
    std::string binary;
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
