#include "Program.h"

#include "Semantics.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

using namespace mlir;
using namespace tile;
using namespace tile::interpreter;

static constexpr int64_t maxTileElements = 1 << 24;

static const Semantics &semantics() {
  static const Semantics all = [] {
    Semantics semantics;
    defineArith(semantics);
    defineMath(semantics);
    defineControlFlow(semantics);
    defineGrids(semantics);
    defineMemory(semantics);
    defineShapes(semantics);
    defineCompute(semantics);
    defineFormats(semantics);
    defineCudaCalls(semantics);
    defineRoles(semantics);
    return semantics;
  }();
  return all;
}

static LogicalResult checkType(Value value) {
  Type type = value.getType();
  if (isa<ArrayType, ArefType, LoanType, IndexType>(type))
    return success();
  if (!isElementType(hasTileShape(type) ? getElementTypeOrSelf(type) : type))
    return emitError(value.getLoc())
           << "the interpreter has no values of type " << type;
  auto tile = dyn_cast<RankedTensorType>(type);
  if (tile && tile.getNumElements() > maxTileElements)
    return emitError(value.getLoc())
           << "expected a tile of at most " << maxTileElements
           << " elements, but got " << type;
  return success();
}

/// Whether `op` takes a form that its meaning does not cover.
static bool isExotic(Operation *op) {
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return !isa<IntegerAttr, FloatAttr, DenseElementsAttr>(constant.getValue());
  // Arrays and arefs are never undefined.
  if (auto poison = dyn_cast<ub::PoisonOp>(op))
    return isa<ArrayType, ArefType>(poison.getType());
  if (auto truncation = dyn_cast<arith::TruncFOp>(op))
    return truncation.getRoundingmode().value_or(
               arith::RoundingMode::to_nearest_even) !=
           arith::RoundingMode::to_nearest_even;
  return false;
}

LogicalResult Program::load(Block &block) {
  std::vector<Instruction> instructions;
  SmallVector<Value> values(block.getArguments());
  for (Operation &op : block) {
    if (op.hasTrait<OpTrait::IsTerminator>())
      break;
    const Meaning *meaning = semantics().find(&op);
    if (!meaning || isExotic(&op))
      return op.emitError()
             << "the interpreter cannot run "
             << (meaning ? "this form of '" : "'") << op.getName() << "'";
    instructions.push_back({&op, meaning});
    llvm::append_range(values, op.getResults());
    for (Region &region : op.getRegions())
      for (Block &nested : region)
        if (failed(load(nested)))
          return failure();
  }

  DenseMap<Operation *, SmallVector<unsigned, 2>> dying;
  for (Value value : values) {
    if (failed(checkType(value)))
      return failure();
    unsigned number = numbers.size();
    numbers[value] = number;
    if (!isa<TensorType>(value.getType()))
      continue;
    Operation *last = value.getDefiningOp();
    for (Operation *user : value.getUsers()) {
      user = block.findAncestorOpInBlock(*user);
      if (!last || last->isBeforeInBlock(user))
        last = user;
    }
    dying[last].push_back(number);
  }
  for (Instruction &instruction : instructions)
    instruction.dyingTiles = dying.lookup(instruction.op);
  blocks[&block] = std::move(instructions);
  return success();
}

LogicalResult Program::load(func::FuncOp kernel) {
  Block &body = kernel.front();
  if (failed(load(body)))
    return failure();

  DenseSet<Operation *> needed;
  for (const Instruction &instruction : llvm::reverse(instructionsOf(body))) {
    if (!isa<RequireOp>(instruction.op) && !needed.contains(instruction.op))
      continue;
    launchChecks.push_back({instruction.op, instruction.meaning});
    for (Value operand : instruction.op->getOperands())
      needed.insert(operand.getDefiningOp());
  }
  std::ranges::reverse(launchChecks);
  return success();
}
