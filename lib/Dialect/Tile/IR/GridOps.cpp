#include "Verification.h"

#include "tile/Dialect/Tile/IR/Nesting.h"
#include "tile/Support/Printing.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;

void GridOp::build(OpBuilder &builder, OperationState &state,
                   ValueRange counts) {
  state.addOperands(counts);
  Block &body = state.addRegion()->emplaceBlock();
  for (Value count : counts)
    body.addArgument(count.getType(), state.location);
}

ParseResult GridOp::parse(OpAsmParser &parser, OperationState &state) {
  Type i64 = parser.getBuilder().getI64Type();
  SmallVector<OpAsmParser::Argument> indices;
  SmallVector<OpAsmParser::UnresolvedOperand> counts;
  if (parser.parseArgumentList(indices, AsmParser::Delimiter::Paren) ||
      parser.parseKeyword("in") ||
      parser.parseOperandList(counts, AsmParser::Delimiter::Paren) ||
      parser.resolveOperands(counts, i64, state.operands) ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes))
    return failure();
  for (OpAsmParser::Argument &index : indices)
    index.type = i64;
  Region &body = *state.addRegion();
  if (parser.parseRegion(body, indices))
    return failure();
  if (body.empty())
    body.emplaceBlock();
  return success();
}

void GridOp::print(OpAsmPrinter &printer) {
  printer << " (" << ValueRange(getIndices()) << ") in (" << getCounts() << ')';
  printer.printOptionalAttrDictWithKeyword((*this)->getAttrs());
  printer << ' ';
  printer.printRegion(getRegion(), /*printEntryBlockArgs=*/false);
}

static LogicalResult verifyNesting(GridOp inner, GridOp outer) {
  if (outerGridOf(outer))
    return inner.emitOpError("expected grids to nest at most two deep");
  if (innerGridOf(outer) != inner)
    return inner.emitOpError("expected to be the only grid in its outer one");
  for (Operation *op = inner; op != outer; op = op->getParentOp()) {
    if (op != inner && !isa<scf::IfOp>(op))
      return inner.emitOpError("expected nothing but 'scf.if' between two "
                               "grids, but is inside '")
             << op->getName() << "'";
    for (Operation *next = op->getNextNode(); next; next = next->getNextNode())
      if (!next->hasTrait<OpTrait::IsTerminator>() &&
          !wouldOpBeTriviallyDead(next))
        return next->emitOpError("expected to come before the inner grid, "
                                 "which an item cannot wait for");
  }
  return success();
}

LogicalResult GridOp::verify() {
  if (getIndices().size() != getCounts().size())
    return emitOpError() << "expected " << getCounts().size()
                         << " indices, one for each count, but got "
                         << getIndices().size();
  for (Type type : getBody()->getArgumentTypes())
    if (!type.isSignlessInteger(64))
      return emitOpError() << "expected indices of type 'i64', but got "
                           << type;
  if (GridOp outer = outerGridOf(*this))
    return verifyNesting(*this, outer);
  return failure(failed(verifyAtTopLevel(*this)) ||
                 failed(verifyKnownAtLaunch(*this, "counts", getCounts())));
}

LogicalResult DimOp::verify() {
  int64_t rank = getArray().getType().getRank();
  return failure(failed(verifyAxis(*this, getAxisAttr().getInt(), rank)) ||
                 failed(verifyArraySource(*this, getArray())));
}

LogicalResult ScratchOp::verify() {
  ArrayType type = getArray().getType();
  if (std::ssize(getExtents()) != type.getRank())
    return emitOpError() << "expected " << type.getRank()
                         << " extents, but got " << getExtents().size();
  std::optional<int64_t> contiguous = type.getContiguousAxis();
  if (contiguous && *contiguous != type.getRank() - 1)
    return emitOpError() << "expected the last axis, " << type.getRank() - 1
                         << ", to be the contiguous one, but got "
                         << *contiguous;
  return failure(failed(verifyAtTopLevel(*this)) ||
                 failed(verifyKnownAtLaunch(*this, "extents", getExtents())));
}

LogicalResult RequireOp::verify() {
  return failure(
      failed(verifyAtTopLevel(*this)) ||
      failed(verifyKnownAtLaunch(*this, "a condition", getCondition())));
}

LogicalResult BeginItemOp::verify() { return verifyInGrid(*this); }

LogicalResult AssertOp::verify() { return verifyInGrid(*this); }

LogicalResult PrintOp::verify() {
  if (getValues().size() > mostPrintedValues)
    return emitOpError() << "expected at most " << mostPrintedValues
                         << " values, but got " << getValues().size();
  SmallVector<Type> types;
  Builder builder(getContext());
  for (StringRef rest = getText(); rest.contains('%');) {
    rest = rest.split('%').second;
    if (rest.consume_front("d") || rest.consume_front("u"))
      types.push_back(builder.getI64Type());
    else if (rest.consume_front("g"))
      types.push_back(builder.getF64Type());
    else if (!rest.consume_front("%"))
      return emitOpError("expected d, u, g or % after each %");
  }
  if (!llvm::equal(types, getValues().getTypes()))
    return emitOpError() << "expected values of types [" << types
                         << "], but got [" << getValues().getTypes() << "]";
  return verifyInGrid(*this);
}
