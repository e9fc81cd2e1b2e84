// Each chip's facts, as data.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace tile {

struct Target {
  std::string_view name;

  int lanesPerWarp;
  int maxWarpsPerBlock;
  /// Warps that issue one matrix instruction, and share a register budget.
  int warpsPerGroup;

  int registersPerBlock;
  int maxRegistersPerThread;
  int sharedBytesPerBlock;
  /// The widest load or store of one thread.
  int vectorBytes;
  /// Barriers that a subset of a block's warps can meet at.
  int namedBarriers;
  /// Of the usual chip. It shapes the order of items, never their number.
  int typicalMultiprocessors;

  /// The tensor cores' instruction: rows x columns, contracting `depthBytes`.
  struct Matrix {
    int rows;
    int columnStep;
    int maxColumns;
    int depthBytes;
  } matrix;

  /// The engine that copies boxes between global and shared memory.
  struct BulkCopy {
    int maxRank;
    int maxBoxExtent;
  } bulkCopy;

  /// Registers are handed out to threads in multiples of this.
  static constexpr int registerStep = 8;

  /// What each thread can have when a block of that many warps starts.
  int64_t launchRegisters(int64_t warps) const;
};

std::span<const Target> allTargets();

/// Null if there is no such target.
const Target *findTarget(std::string_view name);

} // namespace tile
