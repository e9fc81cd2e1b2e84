#include "Verification.h"

using namespace mlir;
using namespace tile;

SmallVector<WindowAxis>
tile::zipWindow(ValueRange origins, ArrayRef<int64_t> sizes, ValueRange stops) {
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

/// The rules of every access that moves a `value` to or from an array.
template <typename Access>
static LogicalResult verifyAccess(Access op, ValueRange indices, Type value) {
  ArrayType array = op.getArray().getType();
  if (std::ssize(indices) != array.getRank())
    return op.emitOpError()
           << "expected " << array.getRank()
           << " indices, one for each axis, but got " << indices.size();
  if (getElementTypeOrSelf(value) != array.getTileElementType())
    return op.emitOpError()
           << "expected elements of type " << array.getTileElementType()
           << ", but got " << getElementTypeOrSelf(value);
  if (Value mask = op.getMask())
    if (failed(verifyShape(op, "a mask", mask.getType(), shapeOf(value))))
      return failure();
  return verifyArraySource(op, op.getArray());
}

template <typename Access>
static LogicalResult verifyWindow(Access op, Type value) {
  if (op.getSizes().size() != op.getOrigins().size())
    return op.emitOpError()
           << "expected " << op.getOrigins().size()
           << " sizes, one for each origin, but got " << op.getSizes().size();
  SmallVector<int64_t> shape = llvm::filter_to_vector(
      op.getSizes(), [](int64_t size) { return size > 0; });
  if (shape.size() != op.getStops().size() ||
      llvm::any_of(op.getSizes(), [](int64_t size) { return size < 0; }))
    return op.emitOpError()
           << "expected a positive size for each of " << op.getStops().size()
           << " spans, but got [" << op.getSizes() << "]";
  return failure(failed(verifyAccess(op, op.getOrigins(), value)) ||
                 failed(verifyShape(op, "a value", value, shape)));
}

template <typename Access>
static LogicalResult verifyPositions(Access op, Type value) {
  for (Type index : op.getIndices().getTypes())
    if (isa<TensorType>(index) &&
        failed(verifyShape(op, "indices", index, shapeOf(value))))
      return failure();
  return verifyAccess(op, op.getIndices(), value);
}

template <typename Access>
static LogicalResult verifyRead(Access op) {
  Type element = getElementTypeOrSelf(op.getType());
  if (op.getFill() && op.getFill().getType() != element)
    return op.emitOpError() << "expected a fill of type " << element
                            << ", but got " << op.getFill().getType();
  return success();
}

template <typename Access>
static LogicalResult verifyWrite(Access op) {
  if (op.getCombiner() == Combiner::Mul)
    return op.emitOpError("expected a combiner that has an atomic form, but "
                          "got 'mul'");
  if (std::optional<Combiner> combiner = op.getCombiner())
    if (failed(
            verifyCombiner(op, *combiner, getElementTypeOrSelf(op.getValue()))))
      return failure();
  return verifyInGrid(op);
}

LogicalResult LoadOp::verify() {
  return failure(failed(verifyWindow(*this, getType())) ||
                 failed(verifyRead(*this)));
}

LogicalResult StoreOp::verify() {
  return failure(failed(verifyWindow(*this, getValue().getType())) ||
                 failed(verifyWrite(*this)));
}

LogicalResult GatherOp::verify() {
  return failure(failed(verifyPositions(*this, getType())) ||
                 failed(verifyRead(*this)));
}

LogicalResult ScatterOp::verify() {
  return failure(failed(verifyPositions(*this, getValue().getType())) ||
                 failed(verifyWrite(*this)));
}

LogicalResult AtomicOp::verify() {
  if (getExpected() && getCombiner())
    return emitOpError("expected a combiner or `expecting`, but got both");
  if (getExpected() && getExpected().getType() != getType())
    return emitOpError() << "expected `expecting` to have type " << getType()
                         << ", but got " << getExpected().getType();
  return failure(failed(verifyPositions(*this, getType())) ||
                 failed(verifyWrite(*this)));
}

void AtomicOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  effects.emplace_back(MemoryEffects::Read::get(), &getArrayMutable());
  effects.emplace_back(MemoryEffects::Write::get(), &getArrayMutable());
  if (isOrdered())
    effects.emplace_back(MemoryEffects::Write::get());
}

LogicalResult TicketOp::verify() {
  Type element = getCounter().getType().getElementType();
  if (!element.isInteger(32))
    return emitOpError() << "expected a counter of 'i32', but got " << element;
  return failure(failed(verifyArraySource(*this, getCounter())) ||
                 failed(verifyInGrid(*this)));
}
