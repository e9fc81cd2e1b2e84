// From the words of a command line to a kernel's arguments, and back to files.
#pragma once

#include "Outputs.h"

#include "tile/Artifact/Artifact.h"

#include "llvm/ADT/ArrayRef.h"

#include <deque>

namespace tile {

/// A number, `true` or `false`.
std::optional<Argument> parseScalar(llvm::StringRef word);

/// The arguments of one call, and where its results go.
class Call {
public:
  explicit Call(const Signature &signature)
      : parameters(signature.parameters) {}

  Status load(llvm::ArrayRef<std::string> words);
  /// Each is `parameter=file`.
  Status redirect(llvm::ArrayRef<std::string> requests);
  Status save() const;

  std::vector<Argument> arguments;

private:
  Status loadArray(size_t index, const std::string &path);

  const std::vector<Parameter> &parameters;
  std::deque<NpyArray> arrays;
  /// One for each parameter; a scalar's has no array.
  std::vector<Output> files;
};

} // namespace tile
