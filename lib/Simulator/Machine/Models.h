// The instructions that all chips have. Each runs on the fiber of a thread,
// whose port holds the operands that `Opcode` lists.
#pragma once

#include "Memory.h"

namespace tile::sim {

// Approximations.cpp
void approximate(Thread &thread);

// Lanes.cpp
void syncWarp(Thread &thread);

// Barrier.cpp
void arriveAtBarrier(Thread &thread);
void arriveAtClusterBarrier(Thread &thread);
void waitAtClusterBarrier(Thread &thread);
/// Barriers do not wait for threads that have exited.
void leaveBarriers(Thread &exited);

// Signals.cpp
/// Lets the others run before an atomic access to shared memory: for a turn or,
/// if the thread is spinning on `place`, until that changes.
void awaitTurn(Thread &thread, SharedPlace place);
/// Passes on what that access releases and acquires.
void signal(Thread &thread, SharedPlace place);
/// Wakes the spinning threads that might yet give up by themselves.
void retryPolls(Block &block);
void fence(Thread &thread);

// Banks.cpp
/// Notes a lane's part in the warp's access, if conflicts are being counted.
void noteBanks(Thread &thread, uint32_t offset);
/// Counts the conflicts of the accesses so far, which all lanes have passed.
void countConflicts(Grid &grid, Warp &warp);

// Exit.cpp
void exitThread(Thread &thread);

} // namespace tile::sim
