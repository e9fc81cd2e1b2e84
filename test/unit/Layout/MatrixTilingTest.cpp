#include "tile/Layout/MatrixTiling.h"

#include "Holdings.h"

#include <gtest/gtest.h>

using namespace tile;

static MatrixTiling choose(int64_t rows, int64_t columns, int64_t warps) {
  return MatrixTiling::choose(rows, columns, warps, *findTarget("sm_90a"));
}

/// What a thread of a group holds of one wgmma's accumulator, or of its 16-bit
/// left operand, as the PTX manual lays them out.
static Elements fragment(int64_t thread, int64_t top, int64_t left,
                         int64_t columns) {
  Elements elements;
  for (int64_t i = 0; i < columns / 2; ++i)
    elements.insert({top + thread / 32 * 16 + thread % 32 / 4 + i / 2 % 2 * 8,
                     left + i / 4 * 8 + thread % 4 * 2 + i % 2});
  return elements;
}

/// The fragments of all of each group's instructions.
static Holdings fragments(const MatrixTiling &tiling, int64_t columns,
                          int64_t bandStride) {
  Holdings holdings;
  for (int64_t band = 0; band < tiling.columnGroups; ++band)
    for (int64_t group = 0; group < tiling.rowGroups; ++group)
      for (int64_t thread = 0; thread < 128; ++thread) {
        Elements &own = holdings.emplace_back();
        for (int64_t down = 0; down < tiling.rowRepeats; ++down)
          own.merge(fragment(thread, (down * tiling.rowGroups + group) * 64,
                             band * bandStride, columns));
      }
  return holdings;
}

TEST(MatrixTiling, CoversTheProductWithLegalInstructions) {
  for (int64_t warps : {4, 8, 12, 16})
    for (int64_t rows : {1, 64, 65, 128, 192, 256})
      for (int64_t columns = 1; columns <= 600; ++columns) {
        MatrixTiling tiling = choose(rows, columns, warps);
        ASSERT_TRUE(tiling.paddedRows() >= rows &&
                    tiling.paddedColumns() >= columns &&
                    tiling.rowGroups * tiling.columnGroups * 4 == warps &&
                    tiling.rows == 64 && tiling.columns <= 256 &&
                    tiling.columns % 8 == 0)
            << rows << "x" << columns << " on " << warps << " warps";
      }
}

TEST(MatrixTiling, GivesEachThreadItsFragments) {
  for (auto [rows, columns, warps] :
       std::vector<std::array<int64_t, 3>>{{64, 8, 4},
                                           {128, 24, 4},
                                           {256, 40, 8},
                                           {64, 64, 8},
                                           {100, 36, 16}}) {
    SCOPED_TRACE(testing::PrintToString(std::tie(rows, columns, warps)));
    MatrixTiling tiling = choose(rows, columns, warps);
    EXPECT_EQ(holdingsOf(tiling.accumulatorLayout()),
              fragments(tiling, tiling.bandColumns(), tiling.bandColumns()));
    EXPECT_EQ(holdingsOf(tiling.leftOperandLayout(32)),
              fragments(tiling, 32, 0));
  }
}

TEST(MatrixTiling, SplitsRowsFirstAndPadsNoUsualTile) {
  for (auto [rows, columns, warps] : std::vector<std::array<int64_t, 3>>{
           {128, 256, 8}, {128, 176, 8}, {192, 104, 12}, {256, 128, 8}}) {
    MatrixTiling tiling = choose(rows, columns, warps);
    EXPECT_EQ(tiling.columns, columns);
    EXPECT_EQ(tiling.accumulatorLayout().getExtents(),
              (Coordinates{rows, columns}));
    EXPECT_EQ(tiling.accumulatorLayout(), tiling.leftOperandLayout(columns));
  }
  EXPECT_EQ(choose(64, 512, 8).columnGroups, 2);
}

TEST(MatrixTiling, RecognizesItsLanes) {
  Layout accumulator = choose(64, 64, 4).accumulatorLayout();
  EXPECT_EQ(matrixColumnAxis(accumulator), 1);
  EXPECT_EQ(matrixColumnAxis(accumulator.transposed({{1, 0}})), 0);
  EXPECT_FALSE(matrixColumnAxis(accumulator.collapsed(0)));
  EXPECT_FALSE(matrixColumnAxis(accumulator.collapsed(1)));
  EXPECT_FALSE(matrixColumnAxis(Layout::coalesced({{64, 64}}, 1, 2, 32, 4)));
}

TEST(MatrixTiling, GivesEachLaneOfAWaveEightNeighbours) {
  auto tiling = MatrixTiling::choose(16, 32, 1, *findTarget("gfx942"));
  Holdings holdings = holdingsOf(tiling.accumulatorLayout());
  ASSERT_EQ(holdings.size(), 64U);
  for (int64_t lane = 0; lane < 64; ++lane) {
    Elements expected;
    for (int64_t i = 0; i < 8; ++i)
      expected.insert({lane % 16, lane / 16 * 8 + i});
    EXPECT_EQ(holdings[lane], expected);
  }
  EXPECT_EQ(matrixColumnAxis(tiling.accumulatorLayout()), 1);
  EXPECT_EQ(tiling.accumulatorLayout(), tiling.leftOperandLayout(32, 2));
  EXPECT_EQ(tiling.leftOperandLayout(16, 4).threadRun(1), 4);
}

TEST(TransposingLayout, HoldsEachElementInARunAlongBothAxes) {
  for (const Coordinates &shape :
       {Coordinates{64, 256}, {128, 128}, {24, 40}, {3, 8}, {200, 1}})
    for (int64_t vector : {1, 8})
      for (int64_t warps : {1, 3, 4}) {
        Layout layout = Layout::transposing(shape, 1, vector, 8, 64, warps);
        EXPECT_EQ(layout.threadRun(0) % 8, 0);
        EXPECT_EQ(layout.threadRun(1) % vector, 0);
        Holdings holdings = holdingsOf(layout);
        EXPECT_EQ(std::ssize(holdings), 64 * warps);
        Elements all;
        for (const Elements &own : holdings)
          all.insert(own.begin(), own.end());
        for (const Coordinates &element : elementsOf(shape))
          ASSERT_TRUE(all.contains(element));
      }
}
