// mma.sync.aligned.m16n8k16.row.col, of 16-bit floats into f32.
//
// Lane 4g + t holds these, with two neighbours along k in each register of A
// and B:
//
//   A   (g, 2t)  (g + 8, 2t)  (g, 2t + 8)  (g + 8, 2t + 8)
//   B   (2t, g)  (2t + 8, g)
//   C   (g, 2t)  (g, 2t + 1)  (g + 8, 2t)  (g + 8, 2t + 1)
#include "../Halves.h"
#include "Models.h"

using namespace tile;
using namespace tile::sim;

namespace {

constexpr int rows = 16, columns = 8, depth = 16;

// The port's operands.
constexpr int firstOfA = 0, firstOfB = 4, firstOfC = 6;

} // namespace

void sim::mmaSync(Thread &thread) {
  auto widen = thread.instruction->brainFloat ? widenBrainFloat : widenHalf;
  asWholeWarp(thread, [&](Warp &warp) {
    std::array<std::array<double, depth>, rows> a;
    std::array<std::array<double, depth>, columns> b;
    for (const Thread &lane : warp.threads) {
      int g = lane.lane() / 4, t = lane.lane() % 4;
      auto element = [&](int first, int i) {
        return widen(lane.operands[first + i / 2] >> i % 2 * 16 & 0xffff);
      };
      for (int i = 0; i < 8; ++i)
        a[g + i / 2 % 2 * 8][2 * t + i % 2 + i / 4 * 8] = element(firstOfA, i);
      for (int i = 0; i < 4; ++i)
        b[g][2 * t + i % 2 + i / 2 * 8] = element(firstOfB, i);
    }

    for (Thread &lane : warp.threads)
      for (int i = 0; i < 4; ++i) {
        int row = lane.lane() / 4 + i / 2 * 8;
        int column = lane.lane() % 4 * 2 + i % 2;
        double sum = std::bit_cast<float>(
            static_cast<uint32_t>(lane.operands[firstOfC + i]));
        for (int k = 0; k < depth; ++k)
          sum += a[row][k] * b[column][k];
        lane.operands[i] = std::bit_cast<uint32_t>(static_cast<float>(sum));
      }
  });
}
