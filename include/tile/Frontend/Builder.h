// Builds IR for a caller that cannot see MLIR.
//
// Types and attributes are spelled as in IR text; everything else is a handle.
// A block starts out detached and becomes a region of the operation that is
// given it. So a tracer can fill a loop's body before it knows the loop's
// results, and drop a body that it traced with the wrong types:
//
//   Block body = builder.createBlock();
//   Value i = *builder.addArgument(body, "i64", here);
//   ...
//   builder.append(body, {.name = "scf.yield"}, here);
//   builder.append(parent, {.name = "scf.for", .operands = {lo, hi, step},
//                           .regions = {body}}, here);
#pragma once

#include "tile/Support/Export.h"
#include "tile/Support/Result.h"

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace tile {

class TILE_EXPORT Builder {
public:
  using Block = uint32_t;
  using Location = uint32_t;
  using Value = uint32_t;

  struct Operation {
    std::string name;
    std::vector<Value> operands;
    std::vector<std::string> resultTypes;
    /// The entries of an attribute dictionary, without the braces.
    std::string attributes;
    std::vector<Block> regions;
  };

  Builder();
  ~Builder();

  Location locate(const std::string &file, unsigned line, unsigned column);
  Result<Location> locateCall(Location callee, Location caller);

  Block createBlock();
  Result<Value> addArgument(Block block, const std::string &type,
                            Location location);

  /// Adds an operation to the end of `block`, and returns its results.
  Result<std::vector<Value>> append(Block block, const Operation &operation,
                                    Location location);

  /// Verifies the module whose body is `block`, and prints it with locations.
  /// Unused operations are left out. Every block and value is spent after it.
  Result<std::string> finish(Block block);

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace tile
