// From AMDGCN text to a code object that HIP can load.
#pragma once

#include "Assembler.h"

namespace tile {

/// The first `ld.lld` that is recent enough, on PATH or in ROCm, which is under
/// ROCM_PATH or /opt/rocm. If there is none, its path is
/// empty.
Assembler findLinker();

/// Without a linker, the output has no binary.
Result<Assembler::Output> buildCodeObject(const std::string &text,
                                          const std::string &linker,
                                          const Options &options);

} // namespace tile
