#include "Report.h"

#include <algorithm>

using namespace tile::sim;
using std::to_string;

const Role *tile::sim::roleOf(const Grid &grid, int thread) {
  int warp = thread / grid.program.chip.lanesPerWarp;
  for (const Role &role : grid.program.roles) {
    if (warp < role.warps)
      return &role;
    warp -= role.warps;
  }
  return nullptr;
}

std::string tile::sim::describeThreads(const Grid &grid, uint32_t block,
                                       int first, int last) {
  std::string text =
      first == last ? "thread " + to_string(first)
                    : "threads " + to_string(first) + "-" + to_string(last);
  if (const Role *role = roleOf(grid, first))
    text += " (" + role->name + ")";
  return text + " of block " + to_string(block);
}

Report &Report::at(const Grid &grid, const Instruction &instruction) {
  return say("\n  ", grid.program.locations[instruction.location], ": ",
             nameOf(instruction.opcode));
}

Report &Report::cite(const Thread &thread) {
  return cite(*thread.grid, thread.makeAccess(Mode::Read));
}

Report &Report::cite(const Grid &grid, const Access &access) {
  at(grid, grid.program.instructions[access.instruction]);
  return say(" by ",
             describeThreads(grid, access.block, access.thread, access.thread));
}

std::string tile::sim::describeShared(const Grid &grid, uint32_t offset) {
  // Buffers that are not live at the same time may share their bytes.
  std::string text;
  for (const SharedBuffer &buffer : grid.program.buffers)
    if (buffer.offset <= offset && offset - buffer.offset < buffer.bytes)
      text += (text.empty() ? "byte " : " or byte ") +
              to_string(offset - buffer.offset) + " of " + buffer.name;
  return text.empty() ? "shared byte " + to_string(offset) : text;
}

std::string tile::sim::describeGlobal(const Grid &grid, uint64_t address) {
  auto nearest = std::ranges::min_element(
      grid.arrays, {}, [&](auto &array) { return array.distanceTo(address); });
  return nearest == grid.arrays.end() ? "address " + to_string(address)
                                      : nearest->describe(address);
}

std::string tile::sim::describeMBarrier(const Grid &grid, uint32_t offset) {
  return "the mbarrier at " + describeShared(grid, offset);
}
