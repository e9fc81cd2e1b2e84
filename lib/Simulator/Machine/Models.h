// The instructions, as the PTX ISA defines them. Each runs on the fiber of a
// thread, whose port holds the operands that `Opcode` lists.
#pragma once

#include "Memory.h"

namespace tile::sim {

// Approximations.cpp
void approximate(Thread &thread);

// Warp.cpp
void syncWarp(Thread &thread);
void elect(Thread &thread);
void shuffle(Thread &thread);
void moveMatrices(Thread &thread);

// MmaSync.cpp
void mmaSync(Thread &thread);

// Barrier.cpp
void arriveAtBarrier(Thread &thread);
void arriveAtClusterBarrier(Thread &thread);
void waitAtClusterBarrier(Thread &thread);
/// Barriers do not wait for threads that have exited.
void leaveBarriers(Thread &exited);

// Registers.cpp
void allocateRegisters(const Grid &grid, Block &block);
void setMaxRegisters(Thread &thread);

// MBarrier.cpp
void initializeMBarrier(Thread &thread);
void invalidateMBarrier(Thread &thread);
void arriveAtMBarrier(Thread &thread);
void waitAtMBarrier(Thread &thread);
/// The write of a bulk load that will signal the mbarrier at `place`.
Access beginCopy(Thread &thread, SharedPlace place);
void completeCopy(Thread &thread, SharedPlace place, int64_t bytes);
/// Whoever sees the current phase end will know that `agent` has reached
/// `tick`.
void addToPhase(Thread &thread, Agent agent, Tick tick);

// AsyncCopy.cpp
void asyncCopy(Thread &thread);
void commitAsyncCopies(Thread &thread);
void waitForAsyncCopies(Thread &thread);
void arriveAfterAsyncCopies(Thread &thread);

// BulkCopy.cpp
void bulkLoad(Thread &thread);
void bulkStore(Thread &thread);
void commitBulkStores(Thread &thread);
void waitForBulkStores(Thread &thread);

// Wgmma.cpp
void wgmma(Thread &thread);
void fenceWgmmas(Thread &thread);
void commitWgmmas(Thread &thread);
void waitForWgmmas(Thread &thread);
void useAccumulator(Thread &thread);

// Exit.cpp
void exitThread(Thread &thread);

} // namespace tile::sim
