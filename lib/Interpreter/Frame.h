// The state of a running kernel: a `Call`, and a `Frame` for each thread.
#pragma once

#include "Datum.h"
#include "Program.h"

#include "tile/Support/Result.h"

#include <atomic>
#include <list>
#include <optional>
#include <vector>

namespace tile::interpreter {

class Team;
class Watch;
struct WatchedItem;

/// What the threads of one call share.
struct Call {
  struct ScratchArray {
    ScratchOp op;
    ArrayView view;
    std::unique_ptr<std::byte[]> memory;
    size_t bytes = 0;
  };

  const Program &program;
  std::list<ScratchArray> scratch;
  /// The thread that sets this writes `error`.
  std::atomic<bool> hasFailed = false;
  std::optional<Error> error;
};

/// The values that one thread of control has computed. Items and roles start
/// from a copy of the frame that runs them.
class Frame {
public:
  explicit Frame(Call &call) : call(call), data(call.program.valueCount()) {}

  Datum &operator[](mlir::Value value) {
    return data[call.program.numberOf(value)];
  }
  template <typename T>
  T &get(mlir::Value value) {
    return *std::get_if<T>(&(*this)[value]);
  }
  const Tile &tile(mlir::Value value) { return get<Tile>(value); }
  int64_t integer(mlir::Value value) { return tile(value)[0].integer; }
  const ArrayView &array(mlir::Value value) {
    return *get<const ArrayView *>(value);
  }

  /// Reads all of `sources`, then writes all of `targets`.
  void assign(mlir::ValueRange targets, mlir::ValueRange sources);

  /// Runs a block up to its terminator.
  mlir::LogicalResult run(mlir::Block &block);
  mlir::LogicalResult run(llvm::ArrayRef<Instruction> instructions);

  /// Ends the call with an error at `op`, unless it has one already.
  mlir::LogicalResult fail(mlir::Operation *op, const llvm::Twine &message,
                           Error::Kind kind = Error::Kind::Input);
  mlir::LogicalResult fail(Error error);

  Call &call;
  /// Inside a grid whose items could race: what checks them, and which this is.
  Watch *watch = nullptr;
  WatchedItem *item = nullptr;
  /// Inside a role: the item's roles, and which of them this is.
  Team *team = nullptr;
  int role = 0;

private:
  mlir::LogicalResult checkLoans(mlir::Operation *op);

  std::vector<Datum> data;
};

} // namespace tile::interpreter
