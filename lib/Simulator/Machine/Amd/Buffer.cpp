// Raw buffers: a base and a size, and accesses at 32-bit offsets from the base.
// Each dword of an access is checked by itself. Beyond the size, a load gives
// zeros and a store is dropped.
#include "../Report.h"
#include "Models.h"

#include <cstring>

using namespace tile;
using namespace tile::sim;

namespace {

constexpr uint64_t baseMask = (uint64_t{1} << 48) - 1;
// Fields of a descriptor's last word.
constexpr uint32_t dataFormat = 0xf << 15, addsLane = 1 << 23;

} // namespace

void sim::makeBuffer(Thread &thread) {
  uint64_t stride = thread.operands[1], size = thread.operands[2];
  uint64_t flags = thread.operands[3];
  if (stride != 0 || flags & addsLane)
    failInvalid(thread, "the simulator has no model of buffers with a stride");
  if (!(flags & dataFormat))
    failInvalid(thread, "a buffer with no data format is not bound");
  if (size > UINT32_MAX)
    failInvalid(thread, "a buffer's size has 32 bits, too few for ",
                static_cast<int64_t>(size));
  Grid &grid = *thread.grid;
  auto [entry, isNew] = grid.resources.try_emplace(
      {thread.operands[0] & baseMask, size}, grid.buffers.size());
  if (isNew)
    grid.buffers.push_back(entry->first);
  thread.operands[0] = entry->second;
}

void sim::accessBuffer(Thread &thread) {
  if (thread.operands[0] >= thread.grid->buffers.size())
    failInvalid(thread, "its operand is not a buffer resource");
  auto [base, size] = thread.grid->buffers[thread.operands[0]];
  uint64_t offset = thread.operands[1], scalarOffset = thread.operands[2];
  bool isLoad = thread.instruction->opcode == Opcode::BufferLoad;
  uint64_t bytes = thread.instruction->amount;
  uint64_t unit = std::min<uint64_t>(bytes, 4);
  auto bytesInRange = [&](uint64_t start) {
    return start < size ? std::min(bytes, (size - start) / unit * unit) : 0;
  };

  uint64_t inside = bytesInRange(offset);
  // AMD's guide leaves the scalar offset out of the check, and AMD's own
  // simulator counts it.
  if (inside != bytesInRange(offset + scalarOffset))
    failInvalid(thread, "the scalar offset ", scalarOffset, " takes offset ",
                offset, " past the end of a buffer of ", size,
                " bytes, where the range check cannot be relied on");

  thread.poll = {};
  std::byte *vector = thread.vectors[0];
  if (isLoad)
    std::memset(vector, 0, bytes);
  if (inside == 0)
    return;
  std::byte *memory =
      accessGlobal(thread, isLoad ? Mode::Read : Mode::Write,
                   (base + offset + scalarOffset) & baseMask, inside);
  std::memcpy(isLoad ? vector : memory, isLoad ? memory : vector, inside);
}
