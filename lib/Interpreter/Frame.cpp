#include "Frame.h"

#include "tile/Compiler/Session.h"

using namespace mlir;
using namespace tile;
using namespace tile::interpreter;

void Frame::assign(ValueRange targets, ValueRange sources) {
  SmallVector<Datum, 4> values;
  for (Value source : sources)
    values.push_back((*this)[source]);
  for (auto [target, value] : llvm::zip_equal(targets, values))
    (*this)[target] = std::move(value);
}

LogicalResult Frame::run(Block &block) {
  return run(call.program.instructionsOf(block));
}

LogicalResult Frame::run(ArrayRef<Instruction> instructions) {
  // Every loop and item comes through here, so a failure stops all threads.
  if (call.hasFailed)
    return failure();
  for (const Instruction &instruction : instructions) {
    if (team && failed(checkLoans(instruction.op)))
      return failure();
    if (failed((*instruction.meaning)(instruction.op, *this)))
      return failure();
    for (unsigned number : instruction.dyingTiles)
      data[number] = {};
  }
  return success();
}

LogicalResult Frame::checkLoans(Operation *op) {
  // Control flow passes tiles on without reading them.
  if (op->getNumRegions() != 0)
    return success();
  for (Value operand : op->getOperands()) {
    auto *tile = std::get_if<Tile>(&(*this)[operand]);
    if (tile && tile->loan && tile->loan->endedBy)
      return fail(op,
                  "a borrowed tile is used after its loan ended at " +
                      describeLocation(tile->loan->endedBy->getLoc()),
                  Error::Kind::Simulation);
  }
  return success();
}

LogicalResult Frame::fail(Operation *op, const Twine &message,
                          Error::Kind kind) {
  return fail(
      {(describeLocation(op->getLoc()) + ": error: " + message).str(), kind});
}

LogicalResult Frame::fail(Error error) {
  if (!call.hasFailed.exchange(true))
    call.error = std::move(error);
  return failure();
}
