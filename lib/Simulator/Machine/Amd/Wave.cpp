// What the lanes of a wave do together. Those that have exited are inactive,
// and all others must come.
#include "../Report.h"
#include "Models.h"

#include <cstring>

using namespace tile;
using namespace tile::sim;

namespace {

constexpr int lanesPerRow = 16;
constexpr int noLane = -1;

/// The first operand of each active lane.
using Values = std::array<std::optional<uint64_t>, lanesPerWave>;

/// Gives each active lane the result `compute(lane, values)`.
template <typename Compute>
void exchange(Thread &thread, Compute compute) {
  together(thread, allLanes, [&](Lanes active) {
    Values values;
    forEachLane(*thread.warp, active,
                [&](Thread &lane) { values[lane.lane()] = lane.operands[0]; });
    forEachLane(*thread.warp, active, [&](Thread &lane) {
      lane.operands[0] = compute(lane, values);
    });
  });
}

int withinQuad(int lane, int pattern) {
  return (lane & ~3) | (pattern >> 2 * (lane & 3) & 3);
}

int swizzleSource(const Thread &thread) {
  auto pattern = static_cast<int>(thread.instruction->amount);
  int lane = thread.lane();
  if (pattern >> 8 == 0x80)
    return withinQuad(lane, pattern);
  if (pattern >> 15)
    failInvalid(thread, "the simulator has no model of the pattern ", pattern);
  int keep = pattern & 31, set = pattern >> 5 & 31, flip = pattern >> 10 & 31;
  return (lane & 32) | (((lane & keep) | set) ^ flip);
}

int dppSource(const Thread &thread) {
  auto control = static_cast<int>(thread.instruction->amount);
  int lane = thread.lane(), column = lane % lanesPerRow, row = lane - column;
  int count = control & 15;
  if (control <= 0xff)
    return withinQuad(lane, control);
  if (control > 0x100 && control <= 0x10f) // row_shl
    return column + count < lanesPerRow ? lane + count : noLane;
  if (control > 0x110 && control <= 0x11f) // row_shr
    return column >= count ? lane - count : noLane;
  if (control > 0x120 && control <= 0x12f) // row_ror
    return row + (column - count + lanesPerRow) % lanesPerRow;
  if (control >= 0x150 && control <= 0x15f) // row_newbcast
    return row + count;
  switch (control) {
  case 0x130: // wave_shl
    return lane + 1 < lanesPerWave ? lane + 1 : noLane;
  case 0x134: // wave_rol
    return (lane + 1) % lanesPerWave;
  case 0x138: // wave_shr
    return lane > 0 ? lane - 1 : noLane;
  case 0x13c: // wave_ror
    return (lane + lanesPerWave - 1) % lanesPerWave;
  case 0x140: // row_mirror
    return lane ^ 15;
  case 0x141: // row_half_mirror
    return lane ^ 7;
  case 0x142: // row_bcast15
    return row > 0 ? row - 1 : noLane;
  case 0x143: // row_bcast31
    return lane > 31 ? 31 : noLane;
  default:
    failInvalid(thread, "there is no DPP control ", control);
  }
}

} // namespace

void sim::countLanesBelow(Thread &thread) {
  Lanes below = (Lanes{1} << thread.lane()) - 1;
  Lanes counted = thread.operands[0] << thread.instruction->amount;
  thread.operands[0] = std::popcount(counted & below) + thread.operands[1];
}

void sim::ballot(Thread &thread) {
  exchange(thread, [](Thread &, const Values &values) {
    Lanes lanes = 0;
    for (int lane = 0; lane < lanesPerWave; ++lane)
      lanes |= values[lane].value_or(0) << lane;
    return lanes;
  });
}

void sim::readLane(Thread &thread) {
  Warp &warp = *thread.warp;
  bool readsFirst = thread.instruction->opcode == Opcode::ReadFirstLane;
  exchange(thread, [&](Thread &lane, const Values &values) {
    if (!readsFirst && lane.operands[1] != thread.operands[1])
      failInvalid(lane, "the lanes of a wave name different lanes");
    uint64_t source = readsFirst ? std::countr_zero(warp.live)
                                 : lane.operands[1] % lanesPerWave;
    std::optional<uint64_t> value = values[source];
    if (!value)
      failInvalid(lane, "it reads lane ", source, ", which takes no part");
    // The hardware's lanes poll at one instant, where ours take turns.
    lane.knowledge.observe(warp.threads[source].knowledge.observed,
                           thread.grid->joins);
    return *value;
  });
}

void sim::permute(Thread &thread) {
  exchange(thread, [](Thread &lane, const Values &values) {
    uint64_t source = lane.instruction->opcode == Opcode::Swizzle
                          ? swizzleSource(lane)
                          : lane.operands[1] / 4 % lanesPerWave;
    return values[source].value_or(0);
  });
}

void sim::moveWithDpp(Thread &thread) {
  exchange(thread, [](Thread &lane, const Values &values) {
    uint64_t old = lane.operands[1];
    int source = dppSource(lane);
    int row = lane.lane() / lanesPerRow, bank = lane.lane() % lanesPerRow / 4;
    if (!(lane.operands[2] >> row & lane.operands[3] >> bank & 1))
      return old;
    uint64_t otherwise = lane.operands[4] ? 0 : old;
    return source == noLane ? otherwise : values[source].value_or(otherwise);
  });
}

// The odd rows of the first value change places with the even rows of the
// second.
void sim::swapRows(Thread &thread) {
  uint32_t rowLanes = thread.instruction->amount;
  asWholeWarp(thread, [&](Warp &warp) {
    for (Thread &lane : warp.threads)
      if (lane.lane() & rowLanes)
        std::swap(lane.operands[0],
                  warp.threads[lane.lane() - rowLanes].operands[1]);
  });
}

// Sixteen lanes address a matrix of 4 rows and 16 columns, lane 4r + q the
// columns from 4q on of row r. Each gets one column.
void sim::readTransposed(Thread &thread) {
  constexpr int elementBytes = 2, elements = 4, bytes = elements * elementBytes;
  asWholeWarp(thread, [&](Warp &warp) {
    std::array<const std::byte *, lanesPerWave> addressed;
    for (Thread &lane : warp.threads) {
      SharedPlace place = locateShared(lane, lane.operands[0], bytes, bytes);
      // Only the running thread may yield, so it acts for the addressing lane.
      addressed[lane.lane()] = touchShared(
          thread, lane.knowledge, lane.makeAccess(Mode::Read), place, bytes);
      noteBanks(lane, place.offset);
    }
    for (Thread &lane : warp.threads) {
      int column = lane.lane() % lanesPerRow, first = lane.lane() - column;
      auto *result = reinterpret_cast<std::byte *>(lane.operands);
      for (int row = 0; row < elements; ++row)
        std::memcpy(result + row * elementBytes,
                    addressed[first + 4 * row + column / elements] +
                        column % elements * elementBytes,
                    elementBytes);
    }
  });
}
