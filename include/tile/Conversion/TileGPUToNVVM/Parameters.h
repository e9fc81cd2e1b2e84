// The room that a kernel's parameters take on an NVIDIA GPU.
#pragma once

#include "tile/Artifact/Artifact.h"
#include "tile/Support/Rounding.h"

namespace tile::nvvm {

/// From the PTX manual, under `.entry`. More than 4 KB needs PTX 8.1, and so a
/// driver for CUDA 12.1.
inline constexpr int64_t parameterBytesOfPTX80 = 4096,
                         mostParameterBytes = 32764;

inline constexpr int64_t tensorMapBytes = 128, tensorMapAlignment = 64;

/// With their padding.
inline int64_t parameterBytesOf(const KernelPlan &kernel) {
  int64_t end = 0;
  for (const KernelArgument &argument : kernel.arguments) {
    int64_t bytes = argument.kind == KernelArgument::Kind::Bits32 ? 4 : 8;
    end = argument.kind == KernelArgument::Kind::TensorMap
              ? roundUp(end, tensorMapAlignment) + tensorMapBytes
              : roundUp(end, bytes) + bytes;
  }
  return end;
}

} // namespace tile::nvvm
