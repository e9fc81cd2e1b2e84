// The `scf` dialect.

#include "Semantics.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;
using namespace tile::interpreter;

static LogicalResult runIf(scf::IfOp op, Frame &frame) {
  Block *branch =
      frame.integer(op.getCondition()) ? op.thenBlock() : op.elseBlock();
  if (!branch)
    return success();
  if (failed(frame.run(*branch)))
    return failure();
  frame.assign(op.getResults(), branch->back().getOperands());
  return success();
}

static LogicalResult runFor(scf::ForOp op, Frame &frame) {
  Format format(op.getInductionVar().getType());
  auto read = [&](Value bound) -> __int128 {
    int64_t value = frame.integer(bound);
    return op.getUnsignedCmp() ? __int128(value & format.mask()) : value;
  };
  __int128 stop = read(op.getUpperBound()), step = read(op.getStep());
  if (step <= 0)
    return frame.fail(op, "expected a positive step, but got " +
                              Twine(static_cast<int64_t>(step)));

  frame.assign(op.getRegionIterArgs(), op.getInitArgs());
  for (__int128 i = read(op.getLowerBound()); i < stop; i += step) {
    frame[op.getInductionVar()] = format.decode(static_cast<uint64_t>(i));
    if (failed(frame.run(*op.getBody())))
      return failure();
    frame.assign(op.getRegionIterArgs(), op.getBody()->back().getOperands());
  }
  frame.assign(op.getResults(), op.getRegionIterArgs());
  return success();
}

static LogicalResult runWhile(scf::WhileOp op, Frame &frame) {
  scf::ConditionOp test = op.getConditionOp();
  frame.assign(op.getBeforeArguments(), op.getInits());
  while (succeeded(frame.run(*op.getBeforeBody()))) {
    if (!frame.integer(test.getCondition())) {
      frame.assign(op.getResults(), test.getArgs());
      return success();
    }
    frame.assign(op.getAfterArguments(), test.getArgs());
    if (failed(frame.run(*op.getAfterBody())))
      break;
    frame.assign(op.getBeforeArguments(), op.getYieldOp().getOperands());
  }
  return failure();
}

void interpreter::defineControlFlow(Semantics &semantics) {
  semantics.define<scf::IfOp>(runIf);
  semantics.define<scf::ForOp>(runFor);
  semantics.define<scf::WhileOp>(runWhile);
}
