// Counts an integer's low zero bits, which wrapping leaves alone.
#include "tile/Analysis/Integers.h"

#include "tile/Dialect/Tile/IR/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tile;

namespace {

constexpr unsigned maxZeros = 30;
constexpr int maxDepth = 96;

class LowZeros {
public:
  unsigned of(Value value) {
    if (auto entry = known.find(value); entry != known.end())
      return entry->second;
    llvm::SaveAndRestore deeper(depth, depth + 1);
    unsigned zeros = depth > maxDepth ? 0 : std::min(count(value), maxZeros);
    return known[value] = zeros;
  }

private:
  unsigned count(Value value);
  unsigned common(Value a, Value b) { return std::min(of(a), of(b)); }

  DenseMap<Value, unsigned> known;
  int depth = 0;
};

} // namespace

static unsigned zerosOfExtent(DimOp dim) {
  ArrayType array = dim.getArray().getType();
  if (!array.getWhole() ||
      array.getContiguousAxis() != static_cast<int64_t>(dim.getAxis()))
    return 0;
  unsigned bits = std::max(array.getElementType().getIntOrFloatBitWidth(), 8U);
  return llvm::Log2_32(128 / bits);
}

unsigned LowZeros::count(Value value) {
  APInt constant;
  if (matchPattern(value, m_ConstantInt(&constant)))
    return constant.isZero() ? maxZeros : constant.countr_zero();
  if (scf::ForOp loop = scf::getForInductionVarOwner(value))
    return common(loop.getLowerBound(), loop.getStep());
  Operation *op = value.getDefiningOp();
  if (!op)
    return 0;

  if (auto dim = dyn_cast<DimOp>(op))
    return zerosOfExtent(dim);
  if (auto select = dyn_cast<arith::SelectOp>(op))
    return common(select.getTrueValue(), select.getFalseValue());
  if (auto branch = dyn_cast<scf::IfOp>(op)) {
    unsigned number = cast<OpResult>(value).getResultNumber();
    return common(branch.thenYield().getOperand(number),
                  branch.elseYield().getOperand(number));
  }
  if (isa<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp>(op))
    return of(op->getOperand(0));
  if (op->getNumOperands() != 2)
    return 0;

  Value lhs = op->getOperand(0), rhs = op->getOperand(1);
  if (isa<arith::AddIOp, arith::SubIOp, arith::OrIOp, arith::XOrIOp,
          arith::MinSIOp, arith::MaxSIOp, arith::MinUIOp, arith::MaxUIOp,
          arith::RemSIOp, arith::RemUIOp, ModOp>(op))
    return common(lhs, rhs);
  if (isa<arith::MulIOp>(op))
    return of(lhs) + of(rhs);
  if (isa<arith::AndIOp>(op))
    return std::max(of(lhs), of(rhs));

  bool byConstant = matchPattern(rhs, m_ConstantInt(&constant));
  auto shift = dyn_cast<ShiftOp>(op);
  if (isa<arith::ShLIOp>(op) || (shift && shift.getKind() == ShiftKind::Left))
    return of(lhs) + (byConstant ? constant.getLimitedValue(maxZeros) : 0);
  if (isa<FloorDivOp, arith::DivSIOp, arith::DivUIOp>(op) && byConstant &&
      constant.isPowerOf2())
    return of(lhs) - std::min(of(lhs), constant.logBase2());
  return 0;
}

int64_t tile::knownAlignment(Value value) {
  return int64_t{1} << LowZeros().of(value);
}
