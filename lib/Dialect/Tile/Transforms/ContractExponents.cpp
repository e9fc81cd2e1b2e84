// exp2((x * k - m) * r)  ->  exp2(fma(x, k * r, -(m * r)))
//
// The product `m * r` is rounded, so all terms of a row are off by one common
// factor, which grows with `m`. A softmax divides that out, provided that the
// repair from one `m` to the next uses the same rounded products. So it becomes
// exp2(old * r - new * r) too.
#include "Scores.h"

#include "tile/Dialect/Tile/IR/Ops.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tile {
#define GEN_PASS_DEF_CONTRACTEXPONENTS
#include "tile/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace tile

using namespace mlir;
using namespace tile;

/// Far below any moderate score, yet finite when multiplied by a rate.
constexpr double lowestReference = -0x1p100;

/// A product that no later stage may contract into the sum that uses it.
static Value roundedProduct(OpBuilder &builder, Location loc, Value value,
                            Value factor) {
  if (std::abs(constantOf(factor).value_or(0)) == 1)
    return scaleBy(builder, loc, value, factor);
  return math::FmaOp::create(
      builder, loc, value,
      Spread{factor, {}}.materialize(builder, loc, shapeOf(value)),
      createFloat(builder, loc, value.getType(), 0));
}

static Value buildRate(OpBuilder &builder, const Exponent &exponent) {
  Location loc = exponent.op->getLoc();
  return exponent.rate ? exponent.rate->materialize(builder, loc, {})
                       : createFloat(builder, loc, builder.getF32Type(), 1);
}

/// Builds `-(reference * rate)`, with the score's rank.
static Value buildOffset(OpBuilder &builder, const Exponent &exponent) {
  Location loc = exponent.op->getLoc();
  Value reference = exponent.reference.source;
  if (auto floor = reference.getDefiningOp<arith::MaximumFOp>();
      floor && constantOf(floor.getRhs()).value_or(0) <= lowestReference)
    reference = floor.getLhs();
  reference = arith::MaximumFOp::create(
      builder, loc, reference,
      createFloat(builder, loc, reference.getType(), lowestReference));
  Value rate =
      builder.createOrFold<arith::NegFOp>(loc, buildRate(builder, exponent));

  SmallVector<int64_t> shape(shapeOf(exponent.score).size(), 1);
  for (int64_t axis : exponent.reference.axes)
    shape[axis] = shapeOf(exponent.score)[axis];
  return Spread{roundedProduct(builder, loc, reference, rate),
                exponent.reference.axes}
      .materialize(builder, loc, shape);
}

static bool isOfWholeRows(const Exponent &exponent) {
  return exponent.reference.axes.size() < longAxes(exponent.score).size();
}

/// a * k + b  ->  fma(a, k, b), so that a bias on a score costs one operation.
static void contractBias(Value score) {
  while (std::optional<Masked> masked = Masked::match(score))
    score = masked->kept->get();
  auto sum = score.getDefiningOp<arith::AddFOp>();
  if (!sum)
    return;
  for (int side : {0, 1}) {
    auto product = sum.getOperand(side).getDefiningOp<arith::MulFOp>();
    if (!product || !product->hasOneUse())
      continue;
    OpBuilder builder(sum);
    sum.replaceAllUsesWith(
        math::FmaOp::create(builder, sum.getLoc(), product.getLhs(),
                            product.getRhs(), sum.getOperand(1 - side))
            .getResult());
    return;
  }
}

/// Returns the part of the score that is left for each element to compute.
static Value contractTerm(const Exponent &exponent) {
  OpBuilder builder(exponent.op);
  Location loc = exponent.op->getLoc();
  Value offset = buildOffset(builder, exponent);
  Value factor = buildRate(builder, exponent);
  auto spread = [&](Value value, Value like) {
    return Spread::of(value).materialize(builder, loc, shapeOf(like));
  };
  auto isPerRow = [&](int64_t axis) {
    return llvm::is_contained(exponent.reference.axes, axis);
  };

  Value score = exponent.score;
  while (true) {
    if (std::optional<Product> product = Product::match(score)) {
      factor = scaleBy(builder, loc, factor,
                       product->factor.materialize(builder, loc, {}));
      score = product->rest;
    } else if (std::optional<Biased> biased = Biased::match(score);
               biased && llvm::all_of(biased->bias.axes, isPerRow)) {
      Value bias = biased->bias.materialize(builder, loc, shapeOf(offset));
      offset =
          math::FmaOp::create(builder, loc, bias, spread(factor, bias), offset);
      score = biased->rest;
    } else {
      break;
    }
  }
  factor = spread(factor, score);
  exponent.op->setOperand(0, math::FmaOp::create(builder, loc, score, factor,
                                                 spread(offset, score)));
  return score;
}

static void contractRepair(const Exponent &exponent) {
  OpBuilder builder(exponent.op);
  Location loc = exponent.op->getLoc();
  Value offset = buildOffset(builder, exponent);
  Value old = roundedProduct(builder, loc, exponent.score,
                             buildRate(builder, exponent));
  exponent.op->setOperand(0, arith::AddFOp::create(builder, loc, old, offset));
}

namespace {
struct ContractExponentsPass
    : tile::impl::ContractExponentsBase<ContractExponentsPass> {
  void runOnOperation() override {
    SmallVector<Exponent> terms, others;
    SmallVector<Value> scores;
    getOperation()->walk([&](Operation *op) {
      std::optional<Exponent> exponent = Exponent::match(op);
      if (!exponent || op->getParentOfType<RoleOp>())
        return;
      if (!isOfWholeRows(*exponent))
        others.push_back(*exponent);
      else if (isModerate(exponent->score))
        terms.push_back(*exponent);
      else
        scores.push_back(exponent->score);
    });

    for (const Exponent &other : others)
      if (llvm::any_of(terms, [&](const Exponent &term) {
            return term.reference.source == other.reference.source &&
                   term.rate == other.rate;
          }))
        contractRepair(other);
    llvm::append_range(scores, llvm::map_range(terms, contractTerm));
    llvm::for_each(scores, contractBias);
  }
};
} // namespace
