#include "Report.h"

#include "Memory.h"

#include <algorithm>

using namespace tile::sim;
using std::to_string;

const char *tile::sim::nameOf(Opcode opcode) {
  using enum Opcode;
  switch (opcode) {
  case Load:
    return "load";
  case Store:
    return "store";
  case Atomic:
    return "atomic";
  case MapToPeer:
    return "mapa";
  case Iterate:
    return "loop";
  case Divide:
    return "division";
  case Fail:
    return "assert";
  case Trap:
    return "trap";
  case SyncWarp:
    return "warp barrier";
  case Elect:
    return "elect.sync";
  case ShuffleXor:
  case ShuffleIndex:
  case ShuffleUp:
  case ShuffleDown:
    return "shfl.sync";
  case LoadMatrix:
    return "ldmatrix";
  case StoreMatrix:
    return "stmatrix";
  case MmaSync:
    return "mma.sync";
  case AsyncCopy:
    return "cp.async";
  case AsyncArrive:
    return "cp.async.mbarrier.arrive";
  case BarrierSync:
    return "barrier.sync";
  case BarrierArrive:
    return "barrier.arrive";
  case ClusterArrive:
    return "barrier.cluster.arrive";
  case ClusterWait:
    return "barrier.cluster.wait";
  case GrowRegisters:
  case ReleaseRegisters:
    return "setmaxnreg";
  case MBarrierInit:
    return "mbarrier.init";
  case MBarrierInvalidate:
    return "mbarrier.inval";
  case MBarrierArrive:
    return "mbarrier.arrive";
  case MBarrierWait:
    return "mbarrier wait";
  case BulkLoad:
    return "bulk load";
  case BulkStore:
    return "bulk store";
  case BulkAdd:
    return "bulk reduction";
  case Wgmma:
    return "wgmma";
  case WgmmaFence:
    return "wgmma.fence";
  case WgmmaCommit:
    return "wgmma.commit_group";
  case WgmmaWait:
    return "wgmma.wait_group";
  case UseAccumulator:
    return "use";
  case WorkgroupBarrier:
    return "s_barrier";
  case Ballot:
    return "ballot";
  case ReadFirstLane:
    return "v_readfirstlane";
  case ReadLane:
    return "v_readlane";
  case Permute:
    return "ds_bpermute";
  case Swizzle:
    return "ds_swizzle";
  case Dpp:
    return "DPP move";
  case SwapRows:
    return "v_permlane_swap";
  case ReadTransposed:
    return "ds_read_tr";
  case MakeBuffer:
    return "buffer resource";
  case BufferLoad:
    return "buffer load";
  case BufferStore:
    return "buffer store";
  case Mfma:
    return "v_mfma";
  default:
    return "instruction";
  }
}

namespace {

const Role *roleOf(const Grid &grid, int thread) {
  int warp = thread / grid.program.chip.lanesPerWarp;
  for (const Role &role : grid.program.roles) {
    if (warp < role.warps)
      return &role;
    warp -= role.warps;
  }
  return nullptr;
}

std::string describeThreads(const Grid &grid, uint32_t block, int first,
                            int last) {
  std::string text =
      first == last ? "thread " + to_string(first)
                    : "threads " + to_string(first) + "-" + to_string(last);
  if (const Role *role = roleOf(grid, first))
    text += " (" + role->name + ")";
  return text + " of block " + to_string(block);
}

std::string describeMBarrierWait(const Thread &thread) {
  uint32_t offset = thread.operands[0] - sharedBase(thread.block->rank);
  const MBarrier &barrier = thread.block->mbarriers.at(offset);
  std::string text = "phase " + to_string(barrier.phase) + " of " +
                     describeMBarrier(*thread.grid, offset) + ", which has " +
                     to_string(barrier.count - barrier.pendingArrivals) +
                     " of " + to_string(barrier.count) + " arrivals";
  if (barrier.expectedBytes || barrier.receivedBytes)
    text += " and " + to_string(barrier.receivedBytes) + " of " +
            to_string(barrier.expectedBytes) + " bytes";
  return text;
}

std::string describeWait(const Thread &thread) {
  const Block &block = *thread.block;
  const Warp &warp = *thread.warp;
  if (thread.instruction->opcode == Opcode::GrowRegisters &&
      warp.gathered == warp.live)
    return to_string(thread.instruction->amount) +
           " registers a thread, up from " + to_string(warp.registers) +
           ", while the block's pool has " + to_string(block.freeRegisters) +
           " left in all";
  if (warp.gathered >> thread.lane() & 1)
    return "the other lanes of the warp";

  switch (thread.instruction->opcode) {
  case Opcode::MBarrierWait:
    return describeMBarrierWait(thread);
  case Opcode::Load:
    return "a change to " +
           describeShared(*thread.grid, thread.poll.signal->offset);
  case Opcode::WorkgroupBarrier:
  case Opcode::BarrierSync: {
    const NamedBarrier &barrier = block.barriers[thread.operands[0]];
    return "barrier " + to_string(thread.operands[0]) + ", which has " +
           to_string(std::popcount(barrier.arrived) *
                     thread.grid->program.chip.lanesPerWarp) +
           " of " +
           (barrier.threads == wholeBlock ? "the block's"
                                          : to_string(barrier.threads)) +
           " threads";
  }
  default:
    return "the cluster's barrier, which has " +
           to_string(thread.cluster->barrier.arrived) + " of " +
           to_string(thread.cluster->liveThreads) + " threads";
  }
}

void describeWaits(Report &report, const Grid &grid, const Block &block) {
  auto situationOf = [&](const Thread &thread) {
    bool exited = thread.state == Thread::State::Exited;
    return std::tuple(roleOf(grid, thread.index),
                      exited ? nullptr : thread.instruction,
                      exited ? "" : describeWait(thread));
  };
  for (auto first = block.threads.begin(); first != block.threads.end();) {
    auto situation = situationOf(*first);
    auto end = std::find_if(first, block.threads.end(), [&](auto &thread) {
      return situationOf(thread) != situation;
    });
    std::string threads =
        describeThreads(grid, block.index, first->index, end[-1].index);
    if (const auto &[role, instruction, cause] = situation; instruction)
      report.at(grid, *instruction).say(" by ", threads, ", for ", cause);
    else
      report.say("\n  exited: ", threads);
    first = end;
  }
}

} // namespace

Report &Report::at(const Grid &grid, const Instruction &instruction) {
  return say("\n  ", grid.program.locations[instruction.location], ": ",
             nameOf(instruction.opcode));
}

Report &Report::cite(const Thread &thread) {
  return cite(*thread.grid, thread.makeAccess(Mode::Read));
}

Report &Report::cite(const Grid &grid, const Access &access, bool withItem) {
  at(grid, grid.program.instructions[access.instruction]);
  say(" by ",
      describeThreads(grid, access.block, access.thread, access.thread));
  if (withItem && access.item != ~access.block)
    say(", in item ", access.item);
  return *this;
}

void tile::sim::failDeadlock(const Grid &grid) {
  Report report("deadlock");
  report.say("every thread that has not exited is waiting");
  // Clusters do not wait for each other, so the first tells the whole story.
  const Cluster *first = nullptr;
  for (const auto &cluster : grid.clusters)
    if (cluster &&
        (!first || cluster->blocks[0].index < first->blocks[0].index))
      first = cluster.get();
  for (const Block &block : first->blocks)
    describeWaits(report, grid, block);
  report.raise();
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
