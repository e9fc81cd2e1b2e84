// NumPy's .npy files, versions 1 to 3.
#pragma once

#include "tile/Support/Argument.h"
#include "tile/Support/Result.h"

#include "llvm/Support/MemoryBuffer.h"

#include <memory>
#include <string>

namespace tile {

/// An array that is saved in the form in which it was loaded.
class NpyArray {
public:
  /// A file of opaque bytes does not say which 8-bit floats they are, so they
  /// are taken for those that are `wanted`.
  static Result<NpyArray> parse(llvm::StringRef file, DType wanted);

  const ArrayView &view() const { return array; }
  std::string serialize() const;

private:
  /// All that comes before the elements.
  std::string header;
  bool swapsBytes = false;
  /// In the host's byte order, and aligned as a GPU's allocations are.
  std::unique_ptr<llvm::WritableMemoryBuffer> elements;
  ArrayView array;
};

} // namespace tile
