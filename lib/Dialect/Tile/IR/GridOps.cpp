#include "tile/Dialect/Tile/IR/Ops.h"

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
