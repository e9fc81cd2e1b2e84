// These chips have one barrier, for the whole block, so signals are counters in
// shared memory. A signal's first word counts arrivals round two phases, and
// its second says how many make one. A role that is not the whole block meets
// at a signal of its own.

#include "ROCDLLowerings.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;
using namespace tile::gpu;
using namespace tile::threads;
using LLVM::AtomicOrdering;

static constexpr StringLiteral blockScope = "workgroup",
                               warpScope = "wavefront";
static constexpr int64_t wordBytes = 4;

static void syncBlock(ImplicitLocOpBuilder &builder) {
  LLVM::FenceOp::create(builder, AtomicOrdering::release, blockScope);
  ROCDL::SBarrierOp::create(builder);
  LLVM::FenceOp::create(builder, AtomicOrdering::acquire, blockScope);
}

/// A warp's lanes move as one, so this only binds the compiler.
static void syncWarp(ThreadBuilder &builder) {
  if (builder.role.solo)
    return;
  builder.make<LLVM::FenceOp>(AtomicOrdering::release, warpScope);
  builder.make<LLVM::CallIntrinsicOp>(
      builder.getStringAttr("llvm.amdgcn.wave.barrier"), ValueRange());
  builder.make<LLVM::FenceOp>(AtomicOrdering::acquire, warpScope);
}

namespace {

class Signal {
public:
  Signal(ThreadBuilder &builder, Value offset)
      : builder(builder), counter(builder.sharedAddress(offset)),
        arrivals(
            builder.load(builder.offsetBytes(counter, builder.i32(wordBytes)),
                         builder.getI32Type(), 1)) {}

  /// Gives the parity of the phase that the arrival counted in.
  Value arrive(AtomicOrdering order) const {
    Value last = builder.add(builder.multiply(arrivals, 2), -1);
    return parityOf(builder.make<LLVM::AtomicRMWOp>(
        LLVM::AtomicBinOp::uinc_wrap, counter, last, order, blockScope));
  }

  void await(Value parity) const {
    auto look = [&](OpBuilder &, Location, ValueRange) {
      auto count =
          builder.make<LLVM::LoadOp>(builder.getI32Type(), counter, wordBytes);
      count.setOrdering(AtomicOrdering::acquire);
      count.setSyncscope(blockScope);
      builder.make<scf::ConditionOp>(
          builder.make<arith::CmpIOp>(arith::CmpIPredicate::eq, parityOf(count),
                                      parity),
          ValueRange());
    };
    auto sleep = [&](OpBuilder &, Location, ValueRange) {
      builder.make<ROCDL::SSleepOp>(1);
      builder.make<scf::YieldOp>();
    };
    builder.make<scf::WhileOp>(TypeRange(), ValueRange(), look, sleep);
  }

private:
  Value parityOf(Value count) const {
    return builder.make<arith::SelectOp>(builder.below(count, arrivals),
                                         builder.i32(0), builder.i32(1));
  }

  ThreadBuilder &builder;
  Value counter, arrivals;
};

} // namespace

void rocdl::meet(ThreadBuilder &builder) {
  const KernelFunction &kernel = builder.kernel;
  if (builder.role.count == kernel.target.lanesPerWarp)
    return syncWarp(builder);
  if (builder.role.count == kernel.plan.threads)
    return syncBlock(builder);

  RolesOp roles = kernel.roles;
  RoleOp role = *std::next(roles.getOps<RoleOp>().begin(), builder.role.index);
  Signal signal(builder, builder.i32(offsetsOf(role).front()));
  syncWarp(builder);
  Value parity = builder.either(
      builder.leadsWarp(),
      [&] { return signal.arrive(AtomicOrdering::acq_rel); }, builder.i32(0));
  signal.await(builder.instructions.uniform(builder, parity));
}

void rocdl::publishSignals(KernelFunction &kernel) {
  ImplicitLocOpBuilder builder(kernel.roles.getLoc(), kernel.roles);
  for (RoleOp role : kernel.roles.getOps<RoleOp>())
    for (int64_t offset : offsetsOf(role))
      InitSignalsOp::create(builder, /*count=*/1, offset, warpsOf(role),
                            /*perBlock=*/false);
  if (!kernel.function.getOps<InitSignalsOp>().empty())
    syncBlock(builder);
}

static void lowerInit(ThreadBuilder &builder, InitSignalsOp op) {
  forEachSignal(builder, op, [&](Value signal) {
    builder.store(builder.gather({builder.i32(0),
                                  builder.i32(op.getArrivalsAttr().getInt())}),
                  signal);
  });
}

static void lowerAwait(ThreadBuilder &builder, AwaitOp op) {
  Signal(builder, op.getSignal()).await(op.getParity());
}

static void arriveIf(ThreadBuilder &builder, Value condition, Value offset) {
  builder.when(condition, [&] {
    Signal(builder, offset).arrive(AtomicOrdering::release);
  });
}

static void lowerArrive(ThreadBuilder &builder, ArriveOp op) {
  syncWarp(builder);
  arriveIf(builder, builder.leadsWarp(), op.getSignal());
}

/// Without a copy engine, no bytes are ever owed.
static void lowerExpect(ThreadBuilder &builder, ExpectOp op) {
  arriveIf(builder, builder.leadsRole(), op.getSignal());
}

template <typename... Ops>
static void drop(Lowerings &lowerings) {
  (lowerings.add<Ops>([](ThreadBuilder &, Ops) {}), ...);
}

void rocdl::addSignalLowerings(Lowerings &lowerings) {
  lowerings.add(lowerInit);
  lowerings.add(lowerAwait);
  lowerings.add(lowerArrive);
  lowerings.add(lowerExpect);
  // Nothing is asynchronous.
  drop<CommitCopiesOp, AwaitCopiesOp, TrackCopiesOp, AsyncFenceOp>(lowerings);
}
