// What HIP learns from a code object, as LLVM's "User Guide for AMDGPU Backend"
// defines it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tile::standin {

struct KernelMetadata {
  struct Argument {
    uint64_t offset, bytes;
    bool isPointer;
  };

  /// Without the hidden ones, which HIP fills in.
  std::vector<Argument> arguments;
  uint64_t argumentBytes, staticSharedBytes, mostThreads, lanes, registers;
  /// Empty if a block may have any shape.
  std::vector<uint64_t> requiredShape;
};

struct CodeObject {
  /// The `EF_AMDGPU_MACH` of its header.
  unsigned chip;
  /// Those whose descriptors it exports.
  std::map<std::string, KernelMetadata> kernels;
};

/// Nothing unless it is a linked code object of version 5, with metadata, that
/// suits a GPU in any mode.
std::optional<CodeObject> readCodeObject(const void *image);

} // namespace tile::standin
