// Elections, shuffles and matrix moves, none of which orders memory.
#include "../Report.h"
#include "Models.h"

#include <cstring>

using namespace tile;
using namespace tile::sim;

void sim::elect(Thread &thread) {
  together(thread, thread.operands[0], [&](Lanes lanes) {
    forEachLane(*thread.warp, lanes, [&](Thread &lane) {
      lane.operands[0] = lane.lane() == std::countr_zero(lanes);
    });
  });
}

static int sourceLane(const Thread &thread) {
  int lane = thread.lane(), offset = thread.operands[2] & 31;
  int clamp = thread.operands[3] & 31, segment = thread.operands[3] >> 8 & 31;
  int first = lane & segment, limit = first | (clamp & ~segment);
  auto upToLimit = [&](int source) { return source <= limit ? source : lane; };
  switch (thread.instruction->opcode) {
  case Opcode::ShuffleUp:
    return lane - offset >= limit ? lane - offset : lane;
  case Opcode::ShuffleDown:
    return upToLimit(lane + offset);
  case Opcode::ShuffleXor:
    return upToLimit(lane ^ offset);
  default:
    return upToLimit(first | (offset & ~segment));
  }
}

void sim::shuffle(Thread &thread) {
  Warp &warp = *thread.warp;
  together(thread, thread.operands[0], [&](Lanes lanes) {
    forEachLane(warp, lanes, [&](Thread &lane) {
      int source = sourceLane(lane);
      if (!(lanes >> source & 1))
        failInvalid(lane, "it reads lane ", source, ", which takes no part");
      lane.operands[0] = warp.threads[source].operands[1];
    });
  });
}

// Lane 8m + r has the address of row r of matrix m. Lane 4r + q holds columns
// 2q and 2q + 1 of row r in its register m, or if transposed, of column r.
void sim::moveMatrices(Thread &thread) {
  const Instruction &instruction = *thread.instruction;
  bool isLoad = instruction.opcode == Opcode::LoadMatrix;
  asWholeWarp(thread, [&](Warp &warp) {
    std::array<std::byte *, lanesPerWarp> rows;
    for (uint32_t i = 0; i < 8 * instruction.amount; ++i) {
      // Only the running thread may yield, so it acts for the addressing lane.
      Thread &lane = warp.threads[i];
      SharedPlace row = locateOwnShared(lane, lane.operands[0], 16, 16);
      rows[i] = touchShared(thread, lane.knowledge,
                            lane.makeAccess(isLoad ? Mode::Read : Mode::Write),
                            row, 16);
      noteBanks(lane, row.offset);
    }
    for (Thread &lane : warp.threads) {
      for (uint32_t matrix = 0; matrix < instruction.amount; ++matrix) {
        uint64_t &held = lane.operands[isLoad ? matrix : matrix + 1];
        for (int half = 0; half < 2; ++half) {
          int row = lane.lane() / 4, column = lane.lane() % 4 * 2 + half;
          if (instruction.transposed)
            std::swap(row, column);
          std::byte *element = rows[8 * matrix + row] + 2 * column;
          std::byte *part = reinterpret_cast<std::byte *>(&held) + 2 * half;
          std::memcpy(isLoad ? part : element, isLoad ? element : part, 2);
        }
      }
    }
  });
}
