// A kernel, indexed so that running it reads the IR and never changes it.
#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/DenseMap.h"

#include <functional>
#include <vector>

namespace tile::interpreter {

class Frame;

/// What running an operation does.
using Meaning = std::function<mlir::LogicalResult(mlir::Operation *, Frame &)>;

struct Instruction {
  mlir::Operation *op = nullptr;
  const Meaning *meaning = nullptr;
  /// The numbers of the tiles that nothing later needs.
  llvm::SmallVector<unsigned, 2> dyingTiles;
};

class Program {
public:
  /// Emits an error for whatever the interpreter cannot run.
  mlir::LogicalResult load(mlir::func::FuncOp kernel);

  unsigned valueCount() const { return numbers.size(); }
  unsigned numberOf(mlir::Value value) const { return numbers.at(value); }

  /// All but the terminator.
  llvm::ArrayRef<Instruction> instructionsOf(mlir::Block &block) const {
    return blocks.at(&block);
  }
  /// The `tile.require`s and their conditions, which precede every grid.
  llvm::ArrayRef<Instruction> requirements() const { return launchChecks; }

private:
  mlir::LogicalResult load(mlir::Block &block);

  llvm::DenseMap<mlir::Value, unsigned> numbers;
  llvm::DenseMap<mlir::Block *, std::vector<Instruction>> blocks;
  std::vector<Instruction> launchChecks;
};

} // namespace tile::interpreter
