#include "tile/Layout/MatrixTiling.h"

#include "tile/Support/Rounding.h"

#include <algorithm>
#include <cassert>

using namespace tile;

static Digits matrixLanes(int rowAxis, int columnAxis) {
  return {{columnAxis, 4, 2}, {rowAxis, 8, 1}};
}

static constexpr int64_t rowsPerWarp = 16;

/// The assembler fits each instruction into the registers that a thread has at
/// launch, before a producer gives any away, and needs some to spare.
static int64_t widestInstruction(int64_t warps, const Target &target) {
  if (!target.matrix.asynchronous)
    return target.matrix.maxColumns;
  constexpr int64_t spare = 28;
  int64_t registers = target.launchRegisters(warps + target.warpsPerGroup);
  return std::min<int64_t>(target.matrix.maxColumns,
                           roundDown(2 * (registers - spare),
                                     2 * int64_t{target.matrix.columnStep}));
}

MatrixTiling MatrixTiling::choose(int64_t rows, int64_t columns, int64_t warps,
                                  const Target &target, bool wholeRows) {
  bool loadsOperands = !target.matrix.asynchronous;
  int64_t groups = warps / target.warpsPerGroup;
  auto withRowGroups = [&](int64_t rowGroups) {
    MatrixTiling tiling{.rows = target.matrix.rows,
                        .rowGroups = rowGroups,
                        .columnGroups = groups / rowGroups};
    tiling.rowRepeats = divideUp(rows, tiling.rows * rowGroups);
    int64_t band = divideUp(columns, tiling.columnGroups);
    tiling.columnRepeats = divideUp(band, widestInstruction(warps, target));
    // An instruction must start on a panel of its operand, and the narrowest
    // panel is two steps wide.
    bool several =
        !loadsOperands && tiling.columnGroups * tiling.columnRepeats > 1;
    tiling.columns = roundUp(divideUp(band, tiling.columnRepeats),
                             int64_t{target.matrix.columnStep} << several);
    return tiling;
  };

  auto cost = [&](const MatrixTiling &tiling) {
    int64_t height = tiling.rowRepeats * tiling.rows;
    return std::pair(height * tiling.bandColumns(),
                     loadsOperands ? height + tiling.bandColumns() : 0);
  };

  MatrixTiling best = withRowGroups(groups);
  if (loadsOperands && wholeRows && 2 * rows > best.paddedRows())
    return best;
  for (int64_t rowGroups = groups - 1; rowGroups > 0; --rowGroups) {
    if (groups % rowGroups != 0)
      continue;
    MatrixTiling tiling = withRowGroups(rowGroups);
    if (cost(tiling) < cost(best))
      best = tiling;
  }
  return best;
}

/// `across` says what the groups of different bands hold.
static Layout fragments(const MatrixTiling &tiling, int64_t columns,
                        Digit across) {
  Digit down{0, tiling.rowGroups * tiling.rows / rowsPerWarp, rowsPerWarp};
  std::optional<Layout> layout = Layout::create(
      {tiling.paddedRows(), columns}, matrixLanes(0, 1), {down, across});
  assert(layout && "the extents are whole instructions");
  return *layout;
}

Layout MatrixTiling::accumulatorLayout() const {
  return fragments(*this, paddedColumns(), {1, columnGroups, bandColumns()});
}

Layout MatrixTiling::leftOperandLayout(int64_t depth) const {
  return fragments(*this, depth, {Digit::copies, columnGroups});
}

std::optional<int> tile::matrixColumnAxis(const Layout &layout) {
  const Digits &lanes = layout.getLanes();
  if (lanes.size() != 2 || lanes != matrixLanes(lanes[1].axis, lanes[0].axis))
    return std::nullopt;
  return lanes[0].axis;
}
