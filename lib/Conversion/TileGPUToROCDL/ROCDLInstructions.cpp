#include "ROCDLLowerings.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace mlir;
using namespace tile;
using namespace tile::gpu;
using namespace tile::threads;

static constexpr int64_t lastLane = 63;

static Value i32(ImplicitLocOpBuilder &builder, int64_t value) {
  return arith::ConstantIntOp::create(builder, value, 32);
}

/// 1 - 2 / (e^2x + 1), except near 0, where that would cancel.
static Value approximateTanh(ImplicitLocOpBuilder &builder, Value x) {
  auto constant = [&](float value) -> Value {
    return arith::ConstantOp::create(builder, builder.getF32FloatAttr(value));
  };
  Value power = ROCDL::ROCDLExp2::create(
      builder, x.getType(),
      arith::MulFOp::create(builder, x,
                            constant(2 * std::numbers::log2e_v<float>)));
  Value inverse = ROCDL::ROCDLRcp::create(
      builder, x.getType(), arith::AddFOp::create(builder, power, constant(1)));
  Value isSmall = arith::CmpFOp::create(builder, arith::CmpFPredicate::OLT,
                                        math::AbsFOp::create(builder, x),
                                        constant(0x1p-7F));
  return arith::SelectOp::create(
      builder, isSmall, x,
      math::FmaOp::create(builder, inverse, constant(-2), constant(1)));
}

namespace {

class ROCDLInstructions : public Instructions {
  Value threadIndex(Builder &builder) const override {
    return ROCDL::ThreadIdXOp::create(builder, builder.getI32Type());
  }

  Value blockIndex(Builder &builder) const override {
    return ROCDL::BlockIdXOp::create(builder, builder.getI32Type());
  }

  StringRef deviceScope() const override { return "agent"; }

  unsigned stackSpace() const override {
    return ROCDL::ROCDLDialect::kPrivateMemoryAddressSpace;
  }

  Value lane(Builder &builder) const {
    return arith::AndIOp::create(builder, threadIndex(builder),
                                 i32(builder, lastLane));
  }

  Value electLane(Builder &builder) const override {
    return arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                                 lane(builder), i32(builder, 0));
  }

  Value uniform(Builder &builder, Value value) const override {
    return ROCDL::ReadfirstlaneOp::create(builder, value.getType(), value);
  }

  /// A swizzle needs no register for the lane's number, but stays within its
  /// half of the warp.
  Value exchange(Builder &builder, Value value, int64_t mask) const override {
    constexpr int64_t withinHalf = 31, flipShift = 10;
    if (mask <= withinHalf)
      return ROCDL::DsSwizzleOp::create(
          builder, value.getType(), value,
          i32(builder, mask << flipShift | withinHalf));
    return readLane(
        builder, value,
        arith::XOrIOp::create(builder, lane(builder), i32(builder, mask)));
  }

  Value readLane(Builder &builder, Value value, Value source) const override {
    Value bytes = arith::MulIOp::create(builder, source, i32(builder, 4));
    return ROCDL::DsBpermuteOp::create(builder, value.getType(), bytes, value);
  }

  void barrier(ThreadBuilder &builder, const RoleThreads &) const override {
    rocdl::meet(builder);
  }

  Value approximate(Builder &builder, Approximation function,
                    Value value) const override {
    Type type = value.getType();
    switch (function) {
    case Approximation::Exp2:
      return ROCDL::ROCDLExp2::create(builder, type, value);
    case Approximation::Log2:
      return ROCDL::ROCDLLog::create(builder, type, value);
    case Approximation::Reciprocal:
      return ROCDL::ROCDLRcp::create(builder, type, value);
    case Approximation::Rsqrt:
      return LLVM::CallIntrinsicOp::create(
                 builder, type, builder.getStringAttr("llvm.amdgcn.rsq"), value)
          .getResult(0);
    case Approximation::Tanh:
      return approximateTanh(builder, value);
    }
    llvm_unreachable("there are no other approximations");
  }

  bool hasBuffers() const override { return true; }

  Value loadOr(ThreadBuilder &builder, const Place &place, Value fill,
               int64_t count) const override {
    return rocdl::loadOr(builder, place, fill, count);
  }

  void store(ThreadBuilder &builder, const Place &place,
             Value run) const override {
    if (place.laneBytes)
      return rocdl::storeToBuffer(builder, place, run);
    Instructions::store(builder, place, run);
  }
};

} // namespace

const Instructions &rocdl::instructions() {
  static const ROCDLInstructions instance;
  return instance;
}
