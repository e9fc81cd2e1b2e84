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

bool tile::isElementType(Type type) {
  if (type.isSignlessInteger())
    return llvm::is_contained({1U, 8U, 16U, 32U, 64U},
                              type.getIntOrFloatBitWidth());
  return isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type);
}

bool tile::hasTileShape(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor || tensor.getRank() == 0)
    return false;
  int64_t count = 1;
  return llvm::all_of(tensor.getShape(), [&](int64_t size) {
    return size > 0 && !llvm::MulOverflow(count, size, count);
  });
}

ArrayRef<int64_t> tile::shapeOf(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.getShape() : ArrayRef<int64_t>();
}

LogicalResult ArefType::verify(function_ref<InFlightDiagnostic()> emitError,
                               ArrayRef<Type> payload) {
  if (payload.empty())
    return emitError() << "expected a payload of at least one value";
  for (Type type : payload)
    if (!isElementType(hasTileShape(type) ? getElementTypeOrSelf(type) : type))
      return emitError() << "expected a payload of tiles and scalars, but got "
                         << type;
  return success();
}

LogicalResult ArrayType::verify(function_ref<InFlightDiagnostic()> emitError,
                                int64_t rank, Type element,
                                std::optional<int64_t> contiguousAxis, bool,
                                bool whole) {
  if (!isElementType(element) && !isFloat8(element) &&
      llvm::none_of(ArrayRef{8U, 16U, 32U, 64U}, [&](unsigned width) {
        return element.isUnsignedInteger(width);
      }))
    return emitError() << "expected an array of i1, integers of 8 to 64 bits, "
                       << "an 8-bit float, f16, bf16, f32 or f64, but got "
                       << element;
  if (contiguousAxis && (*contiguousAxis < 0 || *contiguousAxis >= rank))
    return emitError() << "expected a contiguous axis in [0, " << rank
                       << "), but got " << *contiguousAxis;
  if (whole && !contiguousAxis)
    return emitError() << "expected a 'whole' array to have a contiguous axis";
  return success();
}

Type ArrayType::getTileElementType() const {
  if (auto integer = dyn_cast<IntegerType>(getElementType()))
    return IntegerType::get(getContext(), integer.getWidth());
  // The operations that read these name the format.
  if (isFloat8(getElementType()))
    return IntegerType::get(getContext(), 8);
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
