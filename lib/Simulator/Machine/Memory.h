// Every access to shared and global memory goes through here, and is checked.
#pragma once

#include "Machine.h"

namespace tile::sim {

/// A shared address holds its block's rank in the cluster above this many bits.
inline constexpr int rankShift = 24;
/// As on the hardware, which keeps the first kilobyte for itself.
inline constexpr uint32_t sharedStart = 1024;

struct SharedPlace {
  Block *block;
  /// From the start of the block's allocation.
  uint32_t offset;
};

/// The address of `offset` 0 in the block of that rank.
constexpr uint32_t sharedBase(uint32_t rank) {
  return rank << rankShift | sharedStart;
}

/// The same place in the block of that rank.
constexpr uint32_t inPeer(uint32_t address, uint32_t rank) {
  return rank << rankShift | (address & ((1 << rankShift) - 1));
}

/// Fails unless `bytes` at that address are aligned and in a block's memory.
SharedPlace locateShared(Thread &thread, uint32_t address, uint64_t bytes,
                         uint64_t alignment);
/// Also fails unless that is the thread's own block.
SharedPlace locateOwnShared(Thread &thread, uint32_t address, uint64_t bytes,
                            uint64_t alignment);

/// The address with its 16-byte units permuted within `width` bytes.
constexpr uint32_t swizzle(uint32_t address, uint32_t width) {
  return width ? address ^ (address >> 7 & (width / 16 - 1)) << 4 : address;
}

/// These check and record `access`, which `thread` issues knowing `knowledge`,
/// and return where the host keeps the bytes.
std::byte *touchShared(Thread &thread, const Knowledge &knowledge,
                       Access access, SharedPlace place, uint64_t bytes);
/// A store gives the `value` that it is about to write.
std::byte *touchGlobal(Thread &thread, Access access, uint64_t address,
                       uint64_t bytes, const std::byte *value = nullptr);

/// The thread's own load, store or atomic.
std::byte *accessMemory(Thread &thread, uint64_t address);
std::byte *accessGlobal(Thread &thread, Mode mode, uint64_t address,
                        uint64_t bytes);

} // namespace tile::sim
