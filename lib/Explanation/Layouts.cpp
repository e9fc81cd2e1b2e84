// Where each tile lives. A picture of a layout shows the tile's last two axes,
// as rows of cells that each hold a number.

#include "Parts.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace tile;
using namespace tile::gpu;
using namespace tile::explanation;

/// The map does not say whose a buffer is, but lists the rings' in their order.
json::Array explanation::describeBuffers(GridOp grid) {
  SmallVector<std::pair<ArefCreateOp, size_t>> payloads;
  for (ArefCreateOp ring : grid.getOps<ArefCreateOp>())
    for (size_t index = 0; index < ring.getType().getPayload().size(); ++index)
      payloads.emplace_back(ring, index);

  json::Array buffers;
  for (auto entry :
       grid->getAttrOfType<ArrayAttr>(TileGPUDialect::sharedMapAttr)
           .getAsRange<DictionaryAttr>()) {
    StringRef name = entry.getAs<StringAttr>("name");
    int64_t offset = entry.getAs<IntegerAttr>("offset").getInt();
    json::Object buffer{{"name", textOf(name)},
                        {"offset", offset},
                        {"bytes", entry.getAs<IntegerAttr>("bytes").getInt()}};
    auto *payload = llvm::find_if(payloads, [&](const auto &each) {
      return offsetsOf(each.first)[each.second] == offset;
    });
    if (name.contains("slots") && payload != payloads.end()) {
      auto [ring, index] = *payload;
      payloads.erase(payload);
      buffer["name"] = nameOfPayload(ring, index);
      buffer["ring"] = numberOf(ring);
      buffer["slots"] = ring.getDepth();
    }
    buffers.push_back(std::move(buffer));
  }
  return buffers;
}

namespace {

/// The top left corner of a tile, or all of it.
struct Window {
  /// In elements: a cell's rows and columns.
  int64_t height, width;
  int64_t mostRows, mostColumns;
};

} // namespace

static json::Object draw(const Coordinates &extents, Window window,
                         function_ref<int64_t(const Coordinates &)> numberAt) {
  size_t rank = extents.size();
  int64_t rows = rank > 1 ? extents[rank - 2] / window.height : 1;
  int64_t columns = llvm::divideCeilSigned(extents.back(), window.width);
  json::Array cells;
  Coordinates position(rank);
  for (int64_t row = 0; row < std::min(rows, window.mostRows); ++row) {
    json::Array line;
    if (rank > 1)
      position[rank - 2] = row * window.height;
    for (int64_t at = 0; at < std::min(columns, window.mostColumns); ++at) {
      position.back() = at * window.width;
      line.push_back(numberAt(position));
    }
    cells.push_back(std::move(line));
  }
  return json::Object{
      {"cell", json::Array{window.height, window.width}},
      {"whole", rows <= window.mostRows && columns <= window.mostColumns},
      {"cells", std::move(cells)}};
}

/// The first lane or warp that holds the element.
static int64_t holderOf(const Digits &digits, const Coordinates &position) {
  int64_t number = 0;
  for (const Digit &digit : llvm::reverse(digits))
    number = number * digit.radix +
             (digit.makesCopies()
                  ? 0
                  : position[digit.axis] / digit.stride % digit.radix);
  return number;
}

static int64_t copiesOf(const Digits &digits) {
  int64_t copies = 1;
  for (const Digit &digit : digits)
    copies *= digit.makesCopies() ? digit.radix : 1;
  return copies;
}

/// A cell's number is that of the thread that holds its first element.
static void describeRegisters(Value tile, json::Object &fields) {
  const Layout &layout = layoutOf(tile);
  int last = static_cast<int>(layout.rank()) - 1;
  int64_t lanes = countOf(layout.getLanes());
  auto picture = [&](auto run, int64_t most) {
    return draw(layout.getExtents(),
                {last > 0 ? (layout.*run)(last - 1) : 1, (layout.*run)(last),
                 most, most},
                [&](const Coordinates &at) {
                  return holderOf(layout.getWarps(), at) * lanes +
                         holderOf(layout.getLanes(), at);
                });
  };
  fields["registers"] = registerCount(tile);
  fields["copies"] = copiesOf(layout.getLanes()) * copiesOf(layout.getWarps());
  fields["lanes"] = lanes;
  fields["by_warp"] = picture(&Layout::warpRun, 32);
  fields["by_thread"] = picture(&Layout::threadRun, 16);
}

static int64_t swizzled(const SharedLayout &layout, int64_t offset) {
  if (layout.flips.empty())
    return offset ^
           (offset >> SharedLayout::swizzleShift & layout.swizzleMask());
  int64_t line = offset / SharedLayout::lineBytes;
  for (auto [bit, flip] : llvm::enumerate(layout.flips))
    offset ^= (line >> bit & 1) * flip * SharedLayout::chunkBytes;
  return offset;
}

/// Rows run along the contiguous axis, and a cell is a chunk, numbered by its
/// place in a line of banks.
static void describeShared(Value tile, json::Object &fields) {
  SharedLayout layout = sharedLayoutOf(tile);
  fields["contiguous_axis"] = layout.contiguousAxis();
  SmallVector<int64_t> slowestFirst(llvm::reverse(layout.order));
  layout = layout.transposed(slowestFirst);
  int64_t bytes = elementBytes(tile.getType());
  fields["bytes"] = layout.bytes(bytes);
  fields["banks"] =
      draw(layout.extents, {1, SharedLayout::chunkBytes / bytes, 16, 16},
           [&](const Coordinates &at) {
             return swizzled(layout, layout.offsetOf(at) * bytes) %
                    SharedLayout::lineBytes / SharedLayout::chunkBytes;
           });
}

static json::Object describeLayout(ArrayRef<Value> tiles) {
  json::Array origins, lines;
  for (Value tile : tiles) {
    if (std::string origin = originOf(tile); !origin.empty())
      origins.push_back(origin);
    lines.push_back(lineOf(tile.getDefiningOp()));
  }
  Value first = tiles.front();
  std::string encoding;
  llvm::raw_string_ostream(encoding) << tileType(first).getEncoding();
  json::Object fields{{"type", describeType(first.getType())},
                      {"elements", tileType(first).getNumElements()},
                      {"encoding", encoding},
                      {"origins", std::move(origins)},
                      {"lines", std::move(lines)}};
  (isShared(first.getType()) ? describeShared : describeRegisters)(first,
                                                                   fields);
  return fields;
}

json::Array explanation::describeLayouts(GridOp grid) {
  llvm::MapVector<Type, SmallVector<Value>> byType;
  grid.walk([&](Operation *op) {
    if (op->getNumRegions() == 0)
      for (Value tile : llvm::make_filter_range(op->getResults(), isTile))
        if (tileType(tile).getRank() > 0 &&
            (!isShared(tile.getType()) || underlyingBuffer(tile) == tile))
          byType[tile.getType()].push_back(tile);
  });
  return json::Array(
      llvm::map_range(byType, [](const auto &entry) -> json::Value {
        return describeLayout(entry.second);
      }));
}
