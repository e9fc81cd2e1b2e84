#include "Scores.h"

#include "tile/Dialect/Tile/IR/Ops.h"
#include "tile/Dialect/Tile/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace tile {
#define GEN_PASS_DEF_SINKSCALES
#include "tile/Dialect/Tile/Transforms/Passes.h.inc"
} // namespace tile

using namespace mlir;
using namespace tile;

/// A factor above this is not flushed to zero, even when scaled some more.
constexpr double leastFactor = 0x1p-64;

static bool isPositive(Value factor) {
  if (auto select = factor.getDefiningOp<arith::SelectOp>()) {
    auto test = select.getCondition().getDefiningOp<arith::CmpFOp>();
    return test && test.getPredicate() == arith::CmpFPredicate::OGE &&
           test.getLhs() == select.getTrueValue() &&
           isPositive(test.getRhs()) && isPositive(select.getFalseValue());
  }
  return constantOf(factor).value_or(0) >= leastFactor;
}

/// Makes `op` work on what `operand` is a rising function of, and applies that
/// function to its result. A bias must be constant along `axis`, if given.
static LogicalResult sinkThrough(Operation *op, OpOperand &operand,
                                 std::optional<int64_t> axis,
                                 PatternRewriter &rewriter) {
  std::optional<Product> product = Product::match(operand.get());
  std::optional<Biased> biased = Biased::match(operand.get());
  if (op->getParentOfType<RoleOp>() ||
      !((product && isPositive(product->factor.source)) ||
        (biased && !llvm::is_contained(biased->bias.axes, axis))))
    return failure();

  Location loc = operand.get().getLoc();
  Operation *clone = rewriter.clone(*op);
  clone->setOperand(operand.getOperandNumber(),
                    product ? product->rest : biased->rest);
  Value result = clone->getResult(0);
  Value other = (product ? product->factor : biased->bias)
                    .materialize(rewriter, loc, shapeOf(result));
  rewriter.replaceOp(
      op, product ? rewriter.createOrFold<arith::MulFOp>(loc, result, other)
                  : rewriter.createOrFold<arith::AddFOp>(loc, result, other));
  return success();
}

/// where(mask, x * k, -inf)  ->  where(mask, x, -inf) * k
static LogicalResult sinkThroughMask(arith::SelectOp op,
                                     PatternRewriter &rewriter) {
  std::optional<Masked> masked = Masked::match(op);
  if (!masked || !masked->kept->get().hasOneUse() ||
      !isModerate(masked->kept->get()))
    return failure();
  return sinkThrough(op, *masked->kept, std::nullopt, rewriter);
}

/// max(x * k)  ->  max(x) * k
static LogicalResult sinkThroughMaximum(ReduceOp op,
                                        PatternRewriter &rewriter) {
  if (op.getCombiner() != Combiner::Max || !isModerate(op.getSource()))
    return failure();
  return sinkThrough(op, op.getSourceMutable(), op.getAxis(), rewriter);
}

static bool feedsMaximum(Value value) {
  return llvm::any_of(value.getUsers(), [](Operation *user) {
    if (auto reduce = dyn_cast<ReduceOp>(user))
      return reduce.getCombiner() == Combiner::Max;
    auto select = dyn_cast<arith::SelectOp>(user);
    return select && Masked::match(select) && feedsMaximum(select);
  });
}

/// A factor of unknown sign cannot sink. Split in two, it mostly can:
///
///   x * k  ->  (k > 0 ? x : x * k) * (k > 0 ? k : 1)
static LogicalResult branchOnSign(arith::MulFOp op, PatternRewriter &rewriter) {
  std::optional<Product> product = Product::match(op);
  if (!product || constantOf(product->factor.source) ||
      isPositive(product->factor.source) || op->getParentOfType<RoleOp>() ||
      !op->getParentOfType<scf::ForOp>() || !isModerate(op) ||
      !feedsMaximum(op))
    return failure();

  Location loc = op.getLoc();
  Value factor = product->factor.source;
  Value positive = arith::CmpFOp::create(
      rewriter, loc, arith::CmpFPredicate::OGE, factor,
      createFloat(rewriter, loc, factor.getType(), leastFactor));
  auto branch = scf::IfOp::create(
      rewriter, loc, positive,
      [&](OpBuilder &builder, Location) {
        scf::YieldOp::create(builder, loc, product->rest);
      },
      [&](OpBuilder &builder, Location) {
        scf::YieldOp::create(builder, loc, builder.clone(*op)->getResults());
      });
  Value left =
      arith::SelectOp::create(rewriter, loc, positive, factor,
                              createFloat(rewriter, loc, factor.getType(), 1));
  rewriter.replaceOp(op, scaleBy(rewriter, loc, branch.getResult(0), left));
  return success();
}

namespace {
struct SinkScalesPass : tile::impl::SinkScalesBase<SinkScalesPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(sinkThroughMask);
    patterns.add(sinkThroughMaximum);
    patterns.add(branchOnSign);
    // Each rewrite is complete in itself, so stopping early loses only speed.
    (void)applyPatternsGreedily(getOperation(), std::move(patterns));
  }
};
} // namespace
