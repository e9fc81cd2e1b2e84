#include "tile/Conversion/TileGPUToThreads/Atomics.h"

#include "tile/Dialect/Tile/IR/Combiner.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;
using namespace tile::gpu;
using namespace tile::threads;

static constexpr auto relaxed = LLVM::AtomicOrdering::monotonic;

LLVM::AtomicBinOp threads::atomicKind(Combiner combiner, bool isFloat) {
  using enum LLVM::AtomicBinOp;
  switch (combiner) {
  case Combiner::Add:
    return isFloat ? fadd : add;
  case Combiner::Max:
    return isFloat ? fmaximum : max;
  case Combiner::Min:
    return isFloat ? fminimum : min;
  case Combiner::MaxUnsigned:
    return umax;
  case Combiner::MinUnsigned:
    return umin;
  case Combiner::And:
    return _and;
  case Combiner::Or:
    return _or;
  case Combiner::Xor:
    return _xor;
  case Combiner::Mul:
    break;
  }
  llvm_unreachable("the verifier admits no atomic product");
}

AtomicUpdate::AtomicUpdate(ThreadBuilder &builder, AtomicOp op)
    : builder(builder), op(op), type(op.getType().getElementType()),
      bits(builder.getIntegerType(8 * elementBytes(type))),
      scope(op.getSystem() ? "" : builder.instructions.deviceScope()) {}

void AtomicUpdate::fenceIf(bool needed, Value takesPart) {
  if (needed)
    builder.when(takesPart, [&] {
      builder.make<LLVM::FenceOp>(LLVM::AtomicOrdering::acq_rel, scope);
    });
}

Value AtomicUpdate::toBits(Value element) {
  if (type.isInteger(1))
    return builder.make<arith::ExtUIOp>(bits, element);
  return builder.createOrFold<LLVM::BitcastOp>(bits, element);
}

Value AtomicUpdate::fromBits(Value word) {
  if (type.isInteger(1))
    return builder.below(builder.constant(0, bits), word);
  return builder.createOrFold<LLVM::BitcastOp>(type, word);
}

Value AtomicUpdate::compareExchange(Value address, Value expected,
                                    Value replacement) {
  Value outcome = builder.make<LLVM::AtomicCmpXchgOp>(
      address, expected, replacement, relaxed, relaxed, scope);
  return builder.make<LLVM::ExtractValueOp>(outcome, 0);
}

Value AtomicUpdate::retry(Value address, function_ref<Value(Value)> change) {
  auto attempt = [&](OpBuilder &, Location, ValueRange guess) {
    Value old = compareExchange(address, guess.front(), change(guess.front()));
    builder.make<scf::ConditionOp>(
        builder.make<arith::CmpIOp>(arith::CmpIPredicate::ne, old,
                                    guess.front()),
        old);
  };
  auto again = [&](OpBuilder &, Location, ValueRange old) {
    builder.make<scf::YieldOp>(old);
  };
  Value firstGuess = builder.constant(0, bits);
  return builder.make<scf::WhileOp>(bits, firstGuess, attempt, again)
      .getResult(0);
}

Value AtomicUpdate::apply(Value address, Value value, Value expected) {
  if (expected)
    return fromBits(compareExchange(address, toBits(expected), toBits(value)));
  std::optional<Combiner> combiner = op.getCombiner();
  if (op.getSystem())
    return fromBits(retry(address, [&](Value old) {
      return toBits(combiner ? combine(builder, builder.getLoc(), *combiner,
                                       fromBits(old), value)
                             : value);
    }));
  if (combiner && isa<FloatType>(type))
    return builder.make<LLVM::AtomicRMWOp>(atomicKind(*combiner, true), address,
                                           value, relaxed, scope);
  return fromBits(builder.make<LLVM::AtomicRMWOp>(
      combiner ? atomicKind(*combiner, false) : LLVM::AtomicBinOp::xchg,
      address, toBits(value), relaxed, scope));
}
