// Bank conflicts. Shared memory serves a warp's access in phases, each for a
// fixed group of lanes. A bank gives one 4-byte word in a cycle, to as many
// lanes as want it, so a phase takes as long as its busiest bank.
#include "Models.h"

#include <numeric>

using namespace tile;
using namespace tile::sim;

namespace {

constexpr uint32_t bankBytes = 4, mostBanks = 64;

struct Phases {
  uint32_t banks;
  /// Of the first 32 lanes. Those of the next 32 are the same.
  std::vector<Lanes> groups;
};

constexpr Lanes lanesFrom(int first, int last) {
  return (Lanes{2} << last) - (Lanes{1} << first);
}

/// Neighbouring lanes, as many as fill the banks.
Phases consecutive(uint32_t banks, uint32_t width) {
  Phases phases{banks};
  auto size = static_cast<int>(banks * bankBytes / std::max(width, bankBytes));
  for (int first = 0; first < 32; first += size)
    phases.groups.push_back(lanesFrom(first, first + size - 1));
  return phases;
}

/// CDNA3's are from Composable Kernel's manual, and CDNA4's from the
/// measurements in the HipKittens paper.
Phases phasesOf(Chip::Family family, bool reads, uint32_t width) {
  if (family == Chip::Family::Cdna3 && reads && width == 16)
    return {32,
            {lanesFrom(0, 3) | lanesFrom(20, 23),
             lanesFrom(4, 7) | lanesFrom(16, 19),
             lanesFrom(8, 11) | lanesFrom(28, 31),
             lanesFrom(12, 15) | lanesFrom(24, 27)}};
  if (family == Chip::Family::Cdna4 && reads && width == 16)
    return {64,
            {lanesFrom(0, 3) | lanesFrom(12, 15) | lanesFrom(20, 27),
             lanesFrom(4, 11) | lanesFrom(16, 19) | lanesFrom(28, 31)}};
  if (family == Chip::Family::Cdna4 && reads && width == 8)
    return consecutive(64, width);
  return consecutive(32, width);
}

/// The cycles beyond the first that `lanes` take for `width` bytes each, from
/// `skipped` bytes into their access.
uint64_t conflictsOf(const WarpAccess &access, Lanes lanes, uint32_t banks,
                     uint32_t skipped, uint32_t width) {
  std::vector<uint32_t> words;
  for (lanes &= access.lanes; lanes; lanes &= lanes - 1)
    for (uint32_t byte = 0; byte < width; byte += bankBytes)
      words.push_back(
          (access.offsets[std::countr_zero(lanes)] + skipped + byte) /
          bankBytes);
  std::ranges::sort(words);
  words.erase(std::ranges::unique(words).begin(), words.end());

  std::array<uint64_t, mostBanks> wanted{};
  uint64_t cycles = 1;
  for (uint32_t word : words)
    cycles = std::max(cycles, ++wanted[word % banks]);
  return cycles - 1;
}

/// An access that is too wide or too little aligned is made in pieces.
uint32_t pieceBytesOf(const Instruction &instruction) {
  uint32_t bytes = laneBytesOf(instruction);
  if (instruction.opcode != Opcode::Load && instruction.opcode != Opcode::Store)
    return bytes;
  return std::gcd(std::gcd(bytes, instruction.alignment), 16U);
}

} // namespace

void sim::noteBanks(Thread &thread, uint32_t offset) {
  if (thread.grid->bankCounts.empty())
    return;
  Warp::Runs &runs = thread.warp->uncounted[thread.instruction];
  uint32_t run = runs.byLane[thread.lane()]++;
  if (run == runs.accesses.size())
    runs.accesses.emplace_back();
  runs.accesses[run].lanes |= Lanes{1} << thread.lane();
  runs.accesses[run].offsets[thread.lane()] = offset;
}

void sim::countConflicts(Grid &grid, Warp &warp) {
  const Program &program = grid.program;
  for (const auto &[instruction, runs] : warp.uncounted) {
    uint32_t width = pieceBytesOf(*instruction);
    Phases phases = phasesOf(program.chip.family,
                             instruction->opcode != Opcode::Store, width);
    BankCount &count =
        grid.bankCounts[instruction - program.instructions.data()];
    count.executions += runs.accesses.size();
    for (const WarpAccess &access : runs.accesses)
      for (uint32_t at = 0; at < laneBytesOf(*instruction); at += width)
        for (Lanes group : phases.groups)
          for (Lanes lanes : {group, group << 32})
            count.conflicts +=
                conflictsOf(access, lanes, phases.banks, at, width);
  }
  warp.uncounted.clear();
}
