// From AMDGCN text to a code object that HIP can load.
#pragma once

#include "Assembler.h"

namespace tile {

/// The newest `ld.lld` on PATH or in ROCm, which is under ROCM_PATH or
/// /opt/rocm.
Result<std::optional<Program>> findLinker();

/// Without a linker, there is no binary.
Result<Assembled> buildCodeObject(const std::string &text,
                                  const std::optional<Program> &linker,
                                  const Options &options);

} // namespace tile
