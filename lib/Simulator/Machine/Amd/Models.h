// AMD's instructions, as the CDNA3 and CDNA4 guides define them. Each runs on
// the fiber of a thread, whose port holds the operands that `Opcode` lists.
#pragma once

#include "../Models.h"

namespace tile::sim {

inline constexpr int lanesPerWave = 64;

// Wave.cpp
void countLanesBelow(Thread &thread);
void ballot(Thread &thread);
void readLane(Thread &thread);
void permute(Thread &thread);
void moveWithDpp(Thread &thread);
void swapRows(Thread &thread);
void readTransposed(Thread &thread);

// Buffer.cpp
void makeBuffer(Thread &thread);
void accessBuffer(Thread &thread);

// Mfma.cpp
void mfma(Thread &thread);

} // namespace tile::sim
