// The accesses to memory that a later one could still race with.
#pragma once

#include "Clock.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace tile::sim {

enum class Mode : uint8_t { Read, Write, Atomic };

/// What makes an access. The last two go through the asynchronous proxy.
enum class Engine : uint8_t { Thread, ThreadCopy, Copy, Mma };

constexpr bool usesAsyncProxy(Engine engine) { return engine >= Engine::Copy; }

struct Access {
  Tick tick;
  Agent agent;
  Mode mode;
  Engine engine;
  // Who issued it, and for which item.
  uint32_t instruction, block, item;
  uint16_t thread;
  /// A bit for each byte of its chunk that it touches.
  uint16_t bytes = 0;
};

/// Memory is watched in aligned chunks, as wide as the widest access.
inline constexpr uint64_t chunkBytes = 16;

/// Calls `visit(chunk, bytes)` for each chunk of a range, with a bit for each
/// of its bytes that is inside.
template <typename Visit>
void forEachChunk(uint64_t address, uint64_t bytes, Visit visit) {
  for (uint64_t end = address + bytes; address < end;) {
    uint64_t first = address % chunkBytes;
    uint64_t count = std::min(chunkBytes - first, end - address);
    visit(address / chunkBytes,
          static_cast<uint16_t>(((1u << count) - 1) << first));
    address += count;
  }
}

/// Of one chunk: the last write of each byte, and the reads and atomics since.
class History {
public:
  /// Calls `visit` on each that shares a byte with `access` and does not
  /// commute with it, the writes first.
  template <typename Visit>
  void forEachConflict(const Access &access, Visit visit) const {
    for (Mode mode : {Mode::Write, Mode::Atomic, Mode::Read})
      if (mode == Mode::Write || mode != access.mode)
        for (const Access &earlier : accesses[static_cast<int>(mode)])
          if (earlier.bytes & access.bytes)
            visit(earlier);
  }

  void record(const Access &access);

  bool isWritten(uint16_t bytes) const { return (written & bytes) == bytes; }

private:
  std::array<std::vector<Access>, 3> accesses;
  uint16_t written = 0;
};

} // namespace tile::sim
