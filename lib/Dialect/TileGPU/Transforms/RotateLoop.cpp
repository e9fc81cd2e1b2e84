#include "RotateLoop.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace tile::gpu;

namespace {

/// The new loop carries first what the early operations carried, and then all
/// that crosses from them to the late ones.
class Rotation {
public:
  Rotation(scf::ForOp loop, const DenseSet<Operation *> &late,
           Operation *anchor)
      : loop(loop), late(late), anchor(anchor), builder(loop.getLoc(), loop) {
    for (auto [index, next] : llvm::enumerate(loop.getYieldedValues()))
      (isLate(next) ? lateCarried : earlyCarried).push_back(index);
    for (Operation &op : *loop.getBody())
      if (late.contains(&op))
        for (Value operand : op.getOperands())
          if (!isLate(operand) && !loop.isDefinedOutsideOfLoop(operand))
            crossing.insert(operand);
  }

  RotatedLoop run() {
    Value lower = loop.getLowerBound(), upper = loop.getUpperBound();
    Value runs =
        arith::CmpIOp::create(builder,
                              loop.getUnsignedCmp() ? arith::CmpIPredicate::ult
                                                    : arith::CmpIPredicate::slt,
                              lower, upper);
    auto guard = scf::IfOp::create(builder, loop.getResultTypes(), runs);
    builder.createBlock(&guard.getElseRegion());
    scf::YieldOp::create(builder, loop.getInitArgs());

    builder.createBlock(&guard.getThenRegion());
    SmallVector<Value> state = emitStep(lower, loop.getInitArgs(), {});
    auto steady = scf::ForOp::create(
        builder, arith::AddIOp::create(builder, lower, loop.getStep()), upper,
        loop.getStep(), state, [](OpBuilder &, Location, Value, ValueRange) {},
        loop.getUnsignedCmp());

    builder.setInsertionPointToStart(steady.getBody());
    ValueRange arguments = steady.getRegionIterArgs();
    scf::YieldOp::create(builder, emitStep(steady.getInductionVar(),
                                           unpackEarly(arguments), arguments));
    Operation *steadyLate = firstLate;

    builder.setInsertionPointAfter(steady);
    SmallVector<Value> results = unpackEarly(steady.getResults());
    IRMapping last = emitLate(steady.getResults());
    for (size_t index : lateCarried)
      results[index] = last.lookup(loop.getYieldedValues()[index]);
    scf::YieldOp::create(builder, results);

    loop->replaceAllUsesWith(guard);
    loop.erase();
    return {guard, steady, steadyLate};
  }

private:
  bool isLate(Value value) const {
    return late.contains(value.getDefiningOp());
  }

  /// The old loop's carried values, with those of late operations left null.
  SmallVector<Value> unpackEarly(ValueRange state) {
    SmallVector<Value> carried(loop.getNumResults());
    for (auto [index, value] : llvm::zip(earlyCarried, state))
      carried[index] = value;
    return carried;
  }

  IRMapping emitLate(ValueRange state) {
    IRMapping copies;
    copies.map(crossing, state.drop_front(earlyCarried.size()));
    for (Operation &op : *loop.getBody())
      if (late.contains(&op)) {
        Operation *copy = builder.clone(op, copies);
        firstLate = firstLate ? firstLate : copy;
      }
    return copies;
  }

  /// The early operations of one step and, given the state that the step before
  /// left, its late ones. Returns the new state.
  SmallVector<Value> emitStep(Value index, ValueRange carried,
                              std::optional<ValueRange> before) {
    IRMapping copies;
    copies.map(loop.getInductionVar(), index);
    copies.map(loop.getRegionIterArgs(), carried);
    auto finishStepBefore = [&] {
      if (!before)
        return;
      IRMapping finished = emitLate(*before);
      for (size_t index : lateCarried)
        copies.map(loop.getRegionIterArgs()[index],
                   finished.lookup(loop.getYieldedValues()[index]));
    };
    for (Operation &op : loop.getBody()->without_terminator()) {
      if (!late.contains(&op))
        builder.clone(op, copies);
      if (&op == anchor)
        finishStepBefore();
    }
    if (!anchor)
      finishStepBefore();

    SmallVector<Value> state;
    for (size_t index : earlyCarried)
      state.push_back(copies.lookupOrDefault(loop.getYieldedValues()[index]));
    for (Value value : crossing)
      state.push_back(copies.lookup(value));
    return state;
  }

  scf::ForOp loop;
  const DenseSet<Operation *> &late;
  Operation *anchor, *firstLate = nullptr;
  ImplicitLocOpBuilder builder;
  SmallVector<size_t> earlyCarried, lateCarried;
  SetVector<Value> crossing;
};

} // namespace

RotatedLoop tile::gpu::rotateLoop(scf::ForOp loop,
                                  const DenseSet<Operation *> &late,
                                  Operation *anchor) {
  return Rotation(loop, late, anchor).run();
}
