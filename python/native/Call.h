// The run-time arguments of one call, and where they live.
#pragma once

#include "tile/Artifact/Artifact.h"
#include "tile/Runtime/Gpu.h"
#include "tile/Support/Argument.h"

#include <pybind11/pybind11.h>

#include <optional>
#include <string>
#include <vector>

namespace tile::python {

struct Call {
  /// Values of `device` besides a GPU's number.
  static constexpr int host = -1, unknownGpu = -2;

  /// Each value is a number, or an array as tilewright/arrays.py describes it.
  explicit Call(const pybind11::list &values);

  /// Equal for two calls if `parameters()` and `isNarrow` are.
  std::string key() const;

  /// The strongest parameters that take these arguments; nameless, unwritten.
  std::vector<Parameter> parameters() const;

  bool isDisjoint(const std::vector<size_t> &written) const;

  /// The first of `written` that is read-only.
  std::optional<size_t> findReadOnly(const std::vector<size_t> &written) const;

  /// Queues on the first array's stream, in order with the other arrays'.
  Status launch(const Executable &executable) const;

  std::vector<Argument> arguments;
  int device = host;

private:
  void addArray(const pybind11::tuple &description);
  Parameter parameter(size_t index) const;

  std::vector<size_t> bools, readOnly;
  std::vector<Stream> streams;
  bool hasArrays = false, needsLookup = false;
};

} // namespace tile::python
