// setmaxnreg. A block's pool holds what its threads were given at the start,
// and no more, so budgets that add up to more than that wait for ever.
#include "../Report.h"
#include "Models.h"

using namespace tile;
using namespace tile::sim;

constexpr int registersPerMultiprocessor = 65536;
constexpr int mostRegisters = 256;

/// The most that the assembler may give each thread.
static int entryRegisters(const Grid &grid, const Block &block) {
  const Program &program = grid.program;
  int threads = static_cast<int>(block.warps.size()) * lanesPerWarp *
                std::max(program.blocksPerMultiprocessor, 1);
  int registers = registersPerMultiprocessor / threads / 8 * 8;
  return std::min(registers,
                  program.maxRegisters ? program.maxRegisters : mostRegisters);
}

void sim::allocateRegisters(const Grid &grid, Block &block) {
  for (Warp &warp : block.warps)
    warp.registers = entryRegisters(grid, block);
}

void sim::setMaxRegisters(Thread &thread) {
  Block &block = *thread.block;
  asWholeWarp(thread, [&](Warp &warp) {
    int wanted = static_cast<int>(thread.instruction->amount);
    int change = (wanted - warp.registers) * lanesPerWarp;
    bool grows = thread.instruction->opcode == Opcode::GrowRegisters;
    // With registers to spare, the assembler starts with as few as suit it.
    if (warp.registers < mostRegisters && (grows ? change < 0 : change > 0))
      failInvalid(thread, "it cannot ", grows ? "increase " : "decrease ",
                  warp.registers, " registers to ", wanted);
    while (change > block.freeRegisters) {
      block.waitingForRegisters.push_back(&thread);
      thread.suspend();
    }
    block.freeRegisters -= change;
    warp.registers = wanted;
    wakeAll(block.waitingForRegisters);
  });
}
