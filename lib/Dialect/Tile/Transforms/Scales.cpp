#include "Scales.h"

#include "tile/Dialect/Tile/IR/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace tile;

bool Factor::operator==(const Factor &other) const {
  return kind == other.kind && axes == other.axes && late == other.late &&
         (!exponential || exponential->scalesLike(*other.exponential));
}

/// Whether a sum along `axis` can take the scale outside.
static bool passesSumAlong(const Scale &scale, int64_t axis) {
  return scale.unmasked.empty() &&
         llvm::none_of(scale.factors, [&](const Factor &factor) {
           return llvm::is_contained(factor.axes, axis);
         });
}

static Scale multiply(Scale lhs, const Scale &rhs) {
  lhs.factors.append(rhs.factors);
  lhs.unmasked.append(rhs.unmasked);
  return lhs;
}

const Scale *Scales::of(Value value) const {
  auto entry = scales.find(value);
  return entry == scales.end() ? nullptr : &entry->second;
}

const Exponential *Scales::exponentialAt(Operation *op) const {
  auto entry = exponentials.find(op);
  return entry == exponentials.end() ? nullptr : entry->second.get();
}

/// The scale of a value that holds no carried sum. A free one has no factors.
std::optional<Scale> Scales::termOf(Value value) const {
  if (!loops.isDependent(value))
    return Scale();
  const Scale *scale = of(value);
  return scale && !scale->sum ? std::optional(*scale) : std::nullopt;
}

/// The scale of `value`, which may hold a carried sum, plus `term`.
std::optional<Scale> Scales::addTo(Value value,
                                   std::optional<Scale> term) const {
  if (!term || constantOf(value) == 0)
    return term;
  const Scale free;
  const Scale *scale = loops.isDependent(value) ? of(value) : &free;
  // A carried sum takes the factors of its first term.
  if (!scale || (scale->sum != value && scale->factors != term->factors))
    return std::nullopt;
  term->sum = scale->sum;
  term->unmasked.append(scale->unmasked);
  return term;
}

std::optional<Scale> Scales::postpone(Operation *op, Factor::Kind kind,
                                      Value term, Value late) {
  std::optional<Scale> scale = termOf(term);
  if (scale) {
    Spread spread = Spread::of(late);
    scale->factors.push_back({kind, spread.axes, spread.source});
    standIns[op] = term;
  }
  return scale;
}

std::optional<Scale> Scales::interpretProduct(Operation *op) {
  Value lhs = op->getOperand(0), rhs = op->getOperand(1);
  bool divides = isa<arith::DivFOp>(op);
  if (!divides && loops.isLate(lhs))
    std::swap(lhs, rhs);
  if (loops.isLate(rhs))
    return postpone(op, divides ? Factor::Kind::Divide : Factor::Kind::Multiply,
                    lhs, rhs);
  std::optional<Scale> left = termOf(lhs), right = termOf(rhs);
  if (!left || !right || (divides && loops.isDependent(rhs)))
    return std::nullopt;
  return multiply(*left, *right);
}

std::optional<Scale> Scales::interpretSelect(arith::SelectOp select) {
  Value condition = select.getCondition();
  Value kept = select.getTrueValue(), other = select.getFalseValue();
  bool keepsIfTrue = constantOf(kept) != 0;
  if (!keepsIfTrue)
    std::swap(kept, other);
  if (loops.isLate(condition) && constantOf(other) == 0)
    return postpone(
        select, keepsIfTrue ? Factor::Kind::KeepIf : Factor::Kind::KeepUnless,
        kept, condition);

  std::optional<Scale> scale = termOf(kept);
  if (!scale || loops.isDependent(condition))
    return std::nullopt;
  llvm::erase_if(scale->unmasked, [&](const Exponential *exponential) {
    return exponential->isSettledBy(select, kept);
  });
  const Exponential *direct = exponentialAt(kept.getDefiningOp());
  if (direct && constantOf(other) == 0 && direct->isSettledBy(select, kept) &&
      direct->vanishesWhenHidden())
    standIns[select] = kept;
  return termOf(other) ? addTo(other, scale) : std::nullopt;
}

std::optional<Scale> Scales::interpretMatmul(MatmulOp matmul) {
  std::optional<Scale> lhs = termOf(matmul.getLhs());
  std::optional<Scale> rhs = termOf(matmul.getRhs());
  if (!lhs || !rhs || !matmul.getScales().empty() || !passesSumAlong(*lhs, 1) ||
      !passesSumAlong(*rhs, 0))
    return std::nullopt;
  return addTo(matmul.getAccumulator(), multiply(*lhs, *rhs));
}

/// Without its scale a term may overflow `f16`, unless it is an exponential,
/// which the peak keeps from exceeding 1.
static bool passesNarrowing(const Scale &scale, Type element) {
  return element.isF32() || element.isBF16() ||
         (element.isF16() &&
          llvm::any_of(scale.factors, [](const Factor &factor) {
            return factor.exponential != nullptr;
          }));
}

std::optional<Scale> Scales::interpret(Operation *op) {
  if (op->getNumResults() != 1 || op->getNumOperands() == 0 ||
      !isa<FloatType>(getElementTypeOrSelf(op->getResult(0))))
    return std::nullopt;
  Value first = op->getOperand(0), last = op->getOperands().back();

  if (isa<math::ExpOp, math::Exp2Op>(op)) {
    std::optional<Exponential> match = Exponential::match(op, loops);
    if (!match)
      return std::nullopt;
    auto &stored = exponentials[op] = std::make_unique<Exponential>(*match);
    Scale scale{{{Factor::Kind::Exponential, match->axes(), {}, stored.get()}}};
    if (match->pendingMask())
      scale.unmasked.push_back(stored.get());
    return scale;
  }
  if (isa<arith::MulFOp, arith::DivFOp>(op))
    return interpretProduct(op);
  if (isa<arith::AddFOp>(op) && !termOf(last))
    return addTo(last, termOf(first));
  if (isa<arith::AddFOp, arith::SubFOp>(op))
    return addTo(first, termOf(last));
  if (auto select = dyn_cast<arith::SelectOp>(op))
    return interpretSelect(select);
  if (auto matmul = dyn_cast<MatmulOp>(op))
    return interpretMatmul(matmul);

  std::optional<Scale> scale = termOf(first);
  if (!scale || isa<arith::NegFOp, arith::ExtFOp>(op))
    return scale;
  if (isa<arith::TruncFOp>(op))
    return passesNarrowing(*scale, getElementTypeOrSelf(op->getResult(0)))
               ? scale
               : std::nullopt;
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return reduce.getCombiner() == Combiner::Add &&
                   passesSumAlong(*scale, reduce.getAxis())
               ? scale
               : std::nullopt;
  if (!axesAfter(op, {}))
    return std::nullopt;
  for (Factor &factor : scale->factors) {
    std::optional<Axes> axes = axesAfter(op, factor.axes);
    if (!axes)
      return std::nullopt;
    factor.axes = *axes;
  }
  return scale;
}

/// Whether `op` may be on the way to an exponential, which then judges it.
bool Scales::isShift(Operation *op) const {
  int shifts = 0;
  for (Value operand : op->getOperands()) {
    shifts += shifted.contains(operand);
    if (of(operand))
      return false;
  }
  if (isa<arith::MulFOp, arith::DivFOp>(op))
    return shifts == 1 && llvm::any_of(op->getOperands(), [&](Value operand) {
             return loops.isInvariant(operand);
           });
  return isa<arith::AddFOp, arith::SubFOp, arith::NegFOp, arith::SelectOp>(op);
}

Scales::Scales(const LoopPair &loops) : loops(loops) {
  scf::ForOp loop = loops.second;
  for (BlockArgument sum : loop.getRegionIterArgs())
    if (loops.isDependent(sum))
      scales[sum] = {.factors = {}, .sum = sum};

  for (Operation &op : loop.getBody()->without_terminator()) {
    if (!loops.isDependent(&op) ||
        (op.getNumResults() == 1 && loops.isLate(op.getResult(0))))
      continue;
    if (std::optional<Scale> scale = interpret(&op)) {
      scales[op.getResult(0)] = std::move(*scale);
    } else if (isShift(&op)) {
      shifted.insert(op.getResult(0));
    } else {
      firstObstacle = &op;
      return;
    }
  }

  for (auto [sum, next] :
       llvm::zip(loop.getRegionIterArgs(), loop.getYieldedValues())) {
    const Scale *scale = of(next);
    if (!loops.isDependent(sum) ||
        (scale && scale->sum == sum && scale->unmasked.empty() &&
         isa<Float32Type, Float64Type>(getElementTypeOrSelf(sum))))
      continue;
    Operation *update = next.getDefiningOp();
    firstObstacle = update ? update : loop.getBody()->getTerminator();
    return;
  }
}
