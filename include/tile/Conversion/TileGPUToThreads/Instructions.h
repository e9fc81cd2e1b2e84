// What the shared lowering needs from a vendor.
#pragma once

#include "tile/Dialect/Tile/IR/Ops.h"
#include "tile/Layout/Layout.h"
#include "tile/Target/Target.h"

namespace tile::threads {

class SharedTile;
class ThreadBuilder;
struct Fragment;
struct RoleThreads;

/// All integers are `i32`.
class Instructions {
public:
  virtual ~Instructions() = default;
  using Builder = mlir::ImplicitLocOpBuilder;

  virtual mlir::Value threadIndex(Builder &builder) const = 0;
  virtual mlir::Value blockIndex(Builder &builder) const = 0;

  /// LLVM's name for the scope of atomics that the whole device sees.
  virtual llvm::StringRef deviceScope() const = 0;

  /// What all of a role's warps do first.
  virtual void beginRole(Builder &builder, RoleOp role,
                         const Target &target) const = 0;

  /// True in one lane of the warp, always the same.
  virtual mlir::Value electLane(Builder &builder) const = 0;
  /// The value that every lane has, marked so that the assembler knows.
  virtual mlir::Value uniform(Builder &builder, mlir::Value value) const = 0;
  /// The value in the lane whose number differs from ours in the bits of
  /// `mask`.
  virtual mlir::Value exchange(Builder &builder, mlir::Value value,
                               int64_t mask) const = 0;
  /// The value in the lane of that number.
  virtual mlir::Value readLane(Builder &builder, mlir::Value value,
                               mlir::Value lane) const = 0;

  virtual void barrier(Builder &builder, const RoleThreads &role) const = 0;

  virtual mlir::Value approximate(Builder &builder, Approximation function,
                                  mlir::Value value) const = 0;

  /// Writes the fragment with matrix instructions, if its layout suits them.
  virtual bool storeMatrices(ThreadBuilder &builder, const Fragment &fragment,
                             const SharedTile &destination) const = 0;
  /// Likewise reads this thread's elements, by register; or returns none.
  virtual llvm::SmallVector<mlir::Value>
  loadMatrices(ThreadBuilder &builder, const Layout &layout,
               const SharedTile &source) const = 0;

  /// Starts to copy bytes from global to shared memory, or zeros unless
  /// `valid`.
  virtual void copyAsync(Builder &builder, mlir::Value destination,
                         mlir::Value source, int64_t bytes,
                         mlir::Value valid) const = 0;
};

} // namespace tile::threads
