#include "tile/Layout/SharedLayout.h"

#include "Holdings.h"

#include <gtest/gtest.h>

using namespace tile;

static int64_t addressOf(const SharedLayout &layout, const Coordinates &element,
                         int64_t bytes) {
  int64_t offset = layout.offsetOf(element) * bytes;
  return offset ^ (offset >> SharedLayout::swizzleShift & layout.swizzleMask());
}

static void expectNoOverlap(const SharedLayout &layout, int64_t bytes) {
  ASSERT_TRUE(layout.isValid());
  std::set<int64_t> addresses;
  for (const Coordinates &element : elementsOf(layout.extents))
    addresses.insert(addressOf(layout, element, bytes));
  EXPECT_EQ(std::ssize(addresses), layout.elementCount());
  EXPECT_GE(*addresses.begin(), 0);
  EXPECT_LE(*addresses.rbegin() + bytes, layout.bytes(bytes));
}

TEST(SharedLayout, GivesEachElementAPlaceOfItsOwn) {
  for (int64_t bytes : {1, 2, 4, 8})
    for (int64_t rows : {1, 3, 8, 20})
      for (int64_t columns : {1, 7, 16, 40, 64, 104, 256}) {
        SCOPED_TRACE(testing::PrintToString(std::tie(bytes, rows, columns)));
        expectNoOverlap(SharedLayout::rowMajor({{rows, columns}}), bytes);
        expectNoOverlap(SharedLayout::forExchange({{2, rows, columns}}, bytes),
                        bytes);
        for (int axis : {0, 1})
          expectNoOverlap(
              SharedLayout::swizzledPanels({rows, columns}, axis, 0, bytes),
              bytes);
      }
}

/// The copy engine writes slabs of one swizzle's width after one another, and
/// XORs the bits from 4 up of each address with those from 7 up.
TEST(SharedLayout, MatchesWhatTheCopyEngineWrites) {
  constexpr int64_t rows = 24, columns = 128, bytes = 2;
  for (int64_t width : {32, 64, 128}) {
    auto layout =
        SharedLayout::swizzledPanels({rows, columns}, 1, width / bytes, bytes);
    ASSERT_EQ(layout.swizzleBytes, width);
    EXPECT_EQ(layout.alignment(), 8 * width);
    for (const Coordinates &element : elementsOf({rows, columns})) {
      int64_t along = element[1] * bytes;
      int64_t address =
          (along / width * rows + element[0]) * width + along % width;
      address ^= (address >> 7 & (width / 16 - 1)) << 4;
      ASSERT_EQ(addressOf(layout, element, bytes), address);
    }
  }
}

/// Each instruction contracts 16 elements. These are the steps from one to the
/// next that its descriptors must take.
TEST(SharedLayout, MatchesWhatTheTensorCoresRead) {
  for (int64_t width : {32, 64, 128})
    for (int64_t step = 0; step < 8; ++step) {
      auto depthMajor =
          SharedLayout::swizzledPanels({64, 128}, 1, width / 2, 2);
      EXPECT_EQ(2 * depthMajor.offsetOf({{0, 16 * step}}),
                32 * step % width + 32 * step / width * 64 * width);
      auto rowMajor = SharedLayout::swizzledPanels({64, 128}, 0, width / 2, 2);
      EXPECT_EQ(2 * rowMajor.offsetOf({{0, 16 * step}}), 16 * width * step);
      EXPECT_EQ(2 * rowMajor.panelStride(), 128 * width);
    }
}

TEST(SharedLayout, SpreadsAColumnOfChunksOverAllBanks) {
  for (int64_t columns : {16, 32, 64, 192}) {
    auto layout = SharedLayout::swizzledPanels({8, columns}, 1, 0, 2);
    for (int64_t column = 0; column < columns; column += 8) {
      std::set<int64_t> banks;
      for (int64_t row = 0; row < 8; ++row)
        banks.insert(addressOf(layout, {row, column}, 2) % 128);
      EXPECT_EQ(banks.size(), 8U);
    }
  }
}

TEST(SharedLayout, NarrowsItsPanelsRatherThanPadMuch) {
  auto panelFor = [](int64_t columns) {
    return SharedLayout::swizzledPanels({64, columns}, 1, 0, 2).panel;
  };
  EXPECT_EQ(panelFor(104), 64);
  EXPECT_EQ(panelFor(96), 32);
  EXPECT_EQ(panelFor(40), 16);
}

TEST(SharedLayout, TransposesWithoutMovingAnything) {
  auto layout = SharedLayout::forExchange({{2, 3, 64}}, 4);
  SharedLayout view = layout.transposed({{2, 0, 1}});
  EXPECT_EQ(view.extents, (Coordinates{64, 2, 3}));
  for (const Coordinates &at : elementsOf(layout.extents))
    ASSERT_EQ(addressOf(view, {at[2], at[0], at[1]}, 4),
              addressOf(layout, at, 4));
}
