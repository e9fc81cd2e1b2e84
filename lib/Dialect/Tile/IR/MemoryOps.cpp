#include "tile/Dialect/Tile/IR/Ops.h"

using namespace mlir;
using namespace tile;

SmallVector<WindowAxis> tile::zipWindow(ValueRange origins,
                                        ArrayRef<int64_t> sizes,
                                        ValueRange stops) {
  SmallVector<WindowAxis> window;
  int spans = 0;
  for (auto [origin, size] : llvm::zip_equal(origins, sizes)) {
    if (size == 0) {
      window.push_back({origin});
      continue;
    }
    window.push_back({origin, size, stops[spans], spans});
    ++spans;
  }
  return window;
}

ParseResult
tile::parseWindow(OpAsmParser &parser,
                  SmallVectorImpl<OpAsmParser::UnresolvedOperand> &origins,
                  DenseI64ArrayAttr &sizes,
                  SmallVectorImpl<OpAsmParser::UnresolvedOperand> &stops) {
  SmallVector<int64_t> parsed;
  auto parseAxis = [&]() -> ParseResult {
    int64_t &size = parsed.emplace_back(0);
    if (failed(parser.parseOptionalKeyword("span")))
      return parser.parseOperand(origins.emplace_back());
    return failure(
        parser.parseLParen() || parser.parseOperand(origins.emplace_back()) ||
        parser.parseComma() || parser.parseInteger(size) ||
        parser.parseComma() || parser.parseOperand(stops.emplace_back()) ||
        parser.parseRParen());
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseAxis))
    return failure();
  sizes = parser.getBuilder().getDenseI64ArrayAttr(parsed);
  return success();
}

void tile::printWindow(OpAsmPrinter &printer, Operation *, ValueRange origins,
                       ArrayRef<int64_t> sizes, ValueRange stops) {
  printer << '[';
  llvm::interleaveComma(zipWindow(origins, sizes, stops), printer,
                        [&](const WindowAxis &axis) {
                          if (axis.isSpan())
                            printer << "span(" << axis.origin << ", "
                                    << axis.size << ", " << axis.stop << ')';
                          else
                            printer << axis.origin;
                        });
  printer << ']';
}
