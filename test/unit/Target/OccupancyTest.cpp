#include "tile/Target/Occupancy.h"

#include <gtest/gtest.h>

using namespace tile;

static int64_t blocksOn(std::string_view target, int64_t warps,
                        int64_t registers, int64_t sharedBytes) {
  return Occupancy(*findTarget(target), warps, registers, sharedBytes).blocks();
}

TEST(Occupancy, TheScarcestResourceDecides) {
  EXPECT_EQ(blocksOn("sm_80", 8, 32, 0), 8);
  EXPECT_EQ(blocksOn("sm_89", 8, 32, 0), 6);
  EXPECT_EQ(blocksOn("sm_80", 1, 32, 0), 32);
  EXPECT_EQ(blocksOn("sm_80", 8, 33, 0), 6);
  EXPECT_EQ(blocksOn("sm_80", 1, 168, 0), 12);
  EXPECT_EQ(blocksOn("sm_90a", 4, 0, 113 << 10), 2);
  EXPECT_EQ(blocksOn("sm_90a", 4, 0, 114 << 10), 1);
  EXPECT_EQ(blocksOn("gfx942", 4, 512, 0), 1);
  EXPECT_EQ(blocksOn("gfx942", 4, 96, 0), 5);
  EXPECT_EQ(blocksOn("gfx950", 4, 64, 64 << 10), 2);
}
