// What the lanes of a warp do together. Only bar.warp.sync orders memory.
#include "Models.h"
#include "Report.h"

#include <cstring>

using namespace tile;
using namespace tile::sim;

/// Whether two lanes are at instructions that wait for each other. Those that
/// name a mask may meet from different branches.
static bool meet(const Thread &a, const Thread &b) {
  Opcode opcode = a.instruction->opcode;
  bool takesMask = opcode >= Opcode::SyncWarp && opcode <= Opcode::ShuffleDown;
  return a.partners == b.partners &&
         (takesMask ? opcode == b.instruction->opcode
                    : a.instruction == b.instruction);
}

Lanes sim::gather(Thread &thread, Lanes mask) {
  Warp &warp = *thread.warp;
  Lanes self = Lanes{1} << thread.lane();
  if (!(mask & self))
    failInvalid(thread, "lane ", thread.lane(), " is not in its own mask");
  thread.partners = mask;
  warp.gathered |= self;
  do {
    Lanes lanes = mask & warp.live;
    bool complete = (warp.gathered & lanes) == lanes;
    if (complete)
      forEachLane(warp, lanes,
                  [&](Thread &other) { complete &= meet(thread, other); });
    if (complete)
      return lanes;
    thread.suspend();
  } while (warp.gathered & self);
  return 0;
}

void sim::disperse(Thread &leader, Lanes lanes) {
  leader.warp->gathered &= ~lanes;
  // Running them next keeps the warp's data in the host's cache.
  for (size_t lane = leader.warp->threads.size(); lane--;) {
    Thread &thread = leader.warp->threads[lane];
    if (lanes >> lane & 1 && thread.state == Thread::State::Suspended &&
        !thread.atBarrier) {
      thread.state = Thread::State::Ready;
      leader.grid->ready.push_front(&thread);
    }
  }
}

void sim::requireWholeWarp(const Thread &thread, Lanes lanes) {
  if (lanes != allLanes)
    failInvalid(thread, "it takes a whole warp, but only ",
                std::popcount(lanes), " lanes have not exited");
}

void sim::syncWarp(Thread &thread) {
  together(thread, thread.operands[0], [&](Lanes lanes) {
    Arrivals arrivals;
    forEachLane(*thread.warp, lanes,
                [&](Thread &lane) { arrivals.release(lane.knowledge); });
    SharedClock clock = arrivals.take();
    forEachLane(*thread.warp, lanes,
                [&](Thread &lane) { lane.knowledge.learned = clock; });
  });
}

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
      rows[i] =
          touchShared(thread, lane.knowledge,
                      lane.makeAccess(isLoad ? Mode::Read : Mode::Write),
                      locateOwnShared(lane, lane.operands[0], 16, 16), 16);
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
