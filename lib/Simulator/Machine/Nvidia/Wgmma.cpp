// wgmma.mma_async m64nNkK, where K elements take 32 bytes. Each warp of the
// group computes 16 rows by itself: it reads those rows of A and all of B, and
// its wait covers only that.
#include "../Report.h"
#include "Models.h"

#include <cstring>

using namespace tile;
using namespace tile::sim;

namespace {

constexpr int rowsPerWarp = 16, depthBytes = 32, warpsPerGroup = 4;
constexpr int maxColumns = 256;

/// Indexed by k, then by A's row or B's column.
template <int width>
using Operand = std::array<std::array<float, width>, depthBytes>;

/// A matrix in shared memory, made of 16-byte units.
struct Descriptor {
  explicit Descriptor(uint64_t bits)
      : start(field(bits)), leading(field(bits >> 16)),
        stride(field(bits >> 32)), baseOffset(bits >> 49 & 7),
        width(bits >> 62 ? 256 >> (bits >> 62) : 0) {}

  static uint32_t field(uint64_t bits) { return (bits & 0x3fff) << 4; }

  /// Of the unit that runs along k from that byte of row `mn`.
  uint32_t kMajor(uint32_t mn, uint32_t byte) const {
    if (!width)
      return start + mn / 8 * stride + mn % 8 * 16 + byte / 16 * leading;
    return swizzle(start + mn / 8 * stride + mn % 8 * width + byte, width);
  }

  /// Of the unit that runs along m or n from (`mn`, `k`), for 16-bit elements.
  uint32_t mnMajor(uint32_t mn, uint32_t k) const {
    if (!width)
      return start + mn / 8 * stride + k / 8 * leading + k % 8 * 16;
    return swizzle(start + mn * 2 / width * leading + mn * 2 % width +
                       k / 8 * stride + k % 8 * width,
                   width);
  }

  uint32_t start, leading, stride, baseOffset, width;
};

/// The wgmma that one warp is issuing.
class Product {
public:
  explicit Product(Thread &leader);
  void run();

private:
  template <int width>
  void readShared(Operand<width> &operand, Element element,
                  uint64_t descriptorBits, bool transposed, int first,
                  int count);
  void readRegisters();
  void accumulate(int row);

  Thread &leader;
  Warp &warp;
  const Instruction &instruction;
  int bytes = bytesOf(instruction.a), depth = depthBytes / bytes;
  /// What any of the lanes knows.
  Knowledge knowledge;
  Operand<rowsPerWarp> a;
  Operand<maxColumns> b;
};

// The port's operands.
enum { Accumulate, AccumulatorStamp, StampOfA, DescriptorB, FirstOfA };

Product::Product(Thread &leader)
    : leader(leader), warp(*leader.warp), instruction(*leader.instruction) {
  Arrivals arrivals;
  for (Thread &lane : warp.threads) {
    arrivals.release(lane.knowledge);
    auto agrees = [&](int i) { return lane.operands[i] == leader.operands[i]; };
    if (!agrees(Accumulate) || !agrees(DescriptorB) ||
        !(instruction.registerA || agrees(FirstOfA)))
      failInvalid(lane, "the lanes of a warp give different descriptors");
  }
  knowledge.learned = arrivals.take();
}

template <int width>
void Product::readShared(Operand<width> &operand, Element element,
                         uint64_t descriptorBits, bool transposed, int first,
                         int count) {
  Descriptor descriptor(descriptorBits);
  if (descriptor.baseOffset)
    failInvalid(leader, "a descriptor's base offset has no model");
  Access read = leader.makeAccess(Mode::Read, Engine::Mma, warp.wgmmas.agent,
                                  warp.wgmmas.open());
  for (int mn = 0; mn < count; mn += transposed ? 8 : 1) {
    for (int k = 0; k < depth; k += transposed ? 1 : 16 / bytes) {
      uint32_t address = transposed ? descriptor.mnMajor(first + mn, k)
                                    : descriptor.kMajor(first + mn, k * bytes);
      SharedPlace place =
          locateOwnShared(leader, inPeer(address, leader.block->rank), 16, 16);
      std::array<uint32_t, 4> unit;
      std::memcpy(unit.data(), touchShared(leader, knowledge, read, place, 16),
                  16);
      for (int i = 0; i < 16 / bytes; ++i)
        (transposed ? operand[k][mn + i] : operand[k + i][mn]) =
            static_cast<float>(
                widen(element, unit[i * bytes / 4] >> i * bytes % 4 * 8));
    }
  }
}

// Lane 4g + q holds word q of row g, then of row g + 8, and then word q + 4 of
// each.
void Product::readRegisters() {
  int perWord = 4 / bytes;
  for (Thread &lane : warp.threads)
    for (int i = 0; i < 4; ++i)
      for (int e = 0; e < perWord; ++e)
        a[(i / 2 * 4 + lane.lane() % 4) * perWord + e]
         [lane.lane() / 4 + i % 2 * 8] = static_cast<float>(widen(
             instruction.a, lane.operands[FirstOfA + i] >> e * bytes * 8));
}

// Lane 4g + q holds columns 2q and 2q + 1 of row g, then of row g + 8, and so
// on for each further eight columns.
void Product::accumulate(int row) {
  int columns = static_cast<int>(instruction.amount);
  std::array<double, maxColumns> sums;
  std::fill_n(sums.begin(), columns, 0);
  for (int k = 0; k < depth; ++k)
    for (int column = 0; column < columns; ++column)
      sums[column] += double{a[k][row]} * b[k][column];

  for (int column = 0; column < columns; ++column) {
    Thread &lane = warp.threads[row % 8 * 4 + column % 8 / 2];
    uint32_t &held =
        lane.accumulators[column / 8 * 4 + row / 8 * 2 + column % 2];
    held = addProducts(instruction.a, leader.operands[Accumulate] ? held : 0,
                       sums[column]);
  }
}

void Product::run() {
  int firstRow = leader.index / lanesPerWarp % warpsPerGroup * rowsPerWarp;
  if (instruction.registerA)
    readRegisters();
  else
    readShared<rowsPerWarp>(a, instruction.a, leader.operands[FirstOfA],
                            instruction.transposed, firstRow, rowsPerWarp);
  readShared<maxColumns>(b, instruction.b, leader.operands[DescriptorB],
                         instruction.transposedB, 0, instruction.amount);
  for (int row = 0; row < rowsPerWarp; ++row)
    accumulate(row);
}

void requireFenced(const Thread &thread, int operand, const char *registers) {
  auto stamp = static_cast<Stamp>(thread.operands[operand]);
  if (stamp <= 0 && -stamp >= thread.warp->wgmmas.fences)
    Report("missing wgmma fence")
        .say("no wgmma.fence has followed the last write of ", registers)
        .cite(thread)
        .raise();
}

} // namespace

void sim::wgmma(Thread &thread) {
  asWholeWarp(thread, [&](Warp &warp) {
    if (size_t(thread.index) / 128 >= thread.block->threads.size() / 128)
      failInvalid(thread, "the warp is not part of a whole warp group");
    requireFenced(thread, AccumulatorStamp, "the accumulators");
    if (thread.instruction->registerA)
      requireFenced(thread, StampOfA, "the registers of A");
    Product(thread).run();
    warp.wgmmas.pending[warp.wgmmas.open()] = thread.instruction;
    for (Thread &lane : warp.threads)
      lane.operands[0] = warp.wgmmas.open();
  });
}

void sim::fenceWgmmas(Thread &thread) {
  asWholeWarp(thread, [](Warp &warp) { ++warp.wgmmas.fences; });
}

void sim::commitWgmmas(Thread &thread) {
  asWholeWarp(thread, [](Warp &warp) { ++warp.wgmmas.committed; });
}

void sim::waitForWgmmas(Thread &thread) {
  asWholeWarp(thread, [&](Warp &warp) {
    Warp::Wgmmas &wgmmas = warp.wgmmas;
    Tick done = wgmmas.allBut(thread.instruction->amount);
    wgmmas.pending.erase(wgmmas.pending.begin(),
                         wgmmas.pending.upper_bound(done));
    SharedClock clock = clockOf(wgmmas.agent, done);
    for (Thread &lane : warp.threads)
      lane.knowledge.acquire(clock, thread.grid->joins);
  });
}

void sim::useAccumulator(Thread &thread) {
  auto stamp = static_cast<Stamp>(thread.operands[0]);
  const auto &pending = thread.warp->wgmmas.pending;
  if (stamp > 0 && pending.contains(stamp))
    Report("accumulator in flight")
        .say("a wgmma's result is used before a wait has covered it")
        .at(*thread.grid, *pending.at(stamp))
        .cite(thread)
        .raise();
}
