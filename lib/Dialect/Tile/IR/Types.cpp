#include "tile/Dialect/Tile/IR/Ops.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tile;

#define GET_TYPEDEF_CLASSES
#include "tile/Dialect/Tile/IR/Types.cpp.inc"

void TileDialect::registerTypes() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "tile/Dialect/Tile/IR/Types.cpp.inc"
      >();
}

Type ArrayType::getTileElementType() const {
  if (auto integer = dyn_cast<IntegerType>(getElementType()))
    return IntegerType::get(getContext(), integer.getWidth());
  return getElementType();
}

Type ArrayType::parse(AsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  SmallVector<int64_t> extents;
  Type element;
  if (parser.parseLess() || parser.parseDimensionList(extents) ||
      parser.parseType(element))
    return {};
  if (!llvm::all_of(extents, ShapedType::isDynamic)) {
    parser.emitError(loc, "an array's extents are run-time values: write '?'");
    return {};
  }

  std::optional<int64_t> contiguous;
  bool aligned = false, whole = false;
  while (succeeded(parser.parseOptionalComma())) {
    if (succeeded(parser.parseOptionalKeyword("aligned")))
      aligned = true;
    else if (succeeded(parser.parseOptionalKeyword("whole")))
      whole = true;
    else if (parser.parseKeyword("contiguous", ", 'aligned' or 'whole'") ||
             parser.parseEqual() || parser.parseInteger(contiguous.emplace()))
      return {};
  }
  if (parser.parseGreater())
    return {};
  return parser.getChecked<ArrayType>(loc, parser.getContext(),
                                      static_cast<int64_t>(extents.size()),
                                      element, contiguous, aligned, whole);
}

void ArrayType::print(AsmPrinter &printer) const {
  printer << '<';
  for (int64_t axis = 0; axis < getRank(); ++axis)
    printer << "?x";
  printer << getElementType();
  if (std::optional<int64_t> axis = getContiguousAxis())
    printer << ", contiguous = " << *axis;
  printer << (getAligned() ? ", aligned" : "") << (getWhole() ? ", whole" : "")
          << '>';
}
