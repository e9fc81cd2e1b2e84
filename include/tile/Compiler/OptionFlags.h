#pragma once

#include "tile/Compiler/Options.h"
#include "tile/Support/Result.h"

#include "llvm/Support/CommandLine.h"

#include <deque>
#include <string>

namespace tile {

/// A flag for each option: `--target=sm_90a`, `--warp-specialize=false`. Make
/// one before `llvm::cl::ParseCommandLineOptions`, and call `get` after.
class OptionFlags {
public:
  OptionFlags();

  /// `options`, with each flag that was given in place of its field.
  Result<Options> get(Options options = {}) const;

  llvm::cl::OptionCategory category{"Compiler options"};

private:
  std::deque<std::string> names;
  std::deque<llvm::cl::opt<std::string>> flags;
};

} // namespace tile
