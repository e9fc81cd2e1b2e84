// Functions in CUDA C++, from their source to inline assembly.
#pragma once

#include "tile/Compiler/Options.h"
#include "tile/Compiler/Session.h"

namespace tile {

/// Replaces each `ptx.cuda_call` by what NVRTC makes of its function, and says
/// whether there was any. Errors are located at the function's first call.
Result<bool> inlineCudaCalls(Session &session, mlir::ModuleOp module,
                             const Options &options);

/// What decides that code beside `ir` and the options: NVRTC's version, if `ir`
/// calls for it.
std::string cudaCompilerFor(std::string_view ir);

} // namespace tile
