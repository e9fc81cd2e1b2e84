#include "Verification.h"

#include "tile/Dialect/Tile/IR/Kernel.h"

using namespace mlir;
using namespace tile;

LogicalResult tile::verifyShape(Operation *op, StringRef what, Type type,
                                ArrayRef<int64_t> expected) {
  if (shapeOf(type) == expected)
    return success();
  return op->emitOpError() << "expected " << what << " of shape [" << expected
                           << "], but got [" << shapeOf(type) << "]";
}

LogicalResult tile::verifyAxis(Operation *op, int64_t axis, int64_t rank) {
  if (0 <= axis && axis < rank)
    return success();
  return op->emitOpError() << "expected an axis in [0, " << rank
                           << "), but got " << axis;
}

LogicalResult tile::verifyCombiner(Operation *op, Combiner combiner,
                                   Type element) {
  if (isa<IntegerType>(element) ||
      llvm::is_contained(
          {Combiner::Add, Combiner::Mul, Combiner::Max, Combiner::Min},
          combiner))
    return success();
  return op->emitOpError() << "expected integers to combine with '"
                           << stringifyCombiner(combiner) << "', but got "
                           << element;
}

LogicalResult tile::verifyAtTopLevel(Operation *op) {
  Operation *parent = op->getParentOp();
  if (!parent || isa<func::FuncOp>(parent))
    return success();
  return op->emitOpError()
         << "expected to be at a function's top level, but is inside '"
         << parent->getName() << "'";
}

LogicalResult tile::verifyInGrid(Operation *op) {
  // Lowering moves a grid's body into a function of another dialect.
  if (op->getParentOfType<GridOp>() || !op->getParentOfType<func::FuncOp>())
    return success();
  return op->emitOpError("expected to be inside a 'tile.grid'");
}

LogicalResult tile::verifyKnownAtLaunch(Operation *op, StringRef what,
                                        ValueRange values) {
  Value unknown = findUnknownAtLaunch(values);
  if (!unknown)
    return success();
  InFlightDiagnostic error = op->emitOpError()
                             << "expected " << what << " known at launch";
  error.attachNote(unknown.getLoc())
      << "this is not plain integer arithmetic on extents and arguments";
  return error;
}

LogicalResult tile::verifyArraySource(Operation *op, Value array) {
  Operation *source = array.getDefiningOp();
  if (isa_and_nonnull<ScratchOp>(source))
    return success();
  if (!source) {
    Block *block = array.getParentBlock();
    source = block->getParentOp();
    if (block->isEntryBlock() && isa<FunctionOpInterface>(source))
      return success();
  }
  return op->emitOpError() << "expected an array that is an argument or a "
                           << "'tile.scratch', but got one from '"
                           << source->getName() << "'";
}
