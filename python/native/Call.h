// The run-time arguments of one call, and where they live.
#pragma once

#include "Readers.h"

namespace tile::python {

struct Call {
  Call() = default;
  /// Of numbers and arrays. Messages name them by their positions.
  explicit Call(const pybind11::list &values);

  /// Appends a number or an array. `name` must outlive `finish`.
  void add(pybind11::handle value, pybind11::handle name);
  /// After the last `add`.
  void finish();

  /// The strongest parameter that takes an argument; nameless, unwritten.
  Parameter parameter(size_t index) const;
  std::vector<Parameter> parameters() const;

  /// The first of `written` that is read-only.
  std::optional<size_t> findReadOnly(std::span<const size_t> written) const;

  /// That of the first array to name one, else the default stream.
  Stream stream() const { return firstStream.value_or(nullptr); }

  /// Queues on `chosen`; without one on `stream()`, in order with the work in
  /// the other arrays' streams. It does not need the GIL.
  Status launch(Gpu &gpu, const Executable &executable,
                std::optional<Stream> chosen) const;

  std::vector<Argument> arguments;
  /// The object that each was read from.
  std::vector<pybind11::object> values;
  int device = host;

private:
  void addArray(Reading &array, pybind11::handle name);

  Reader reader;
  /// The array that settled `device`.
  pybind11::handle placedBy;
  std::optional<Stream> firstStream;
  std::vector<Stream> otherStreams;
  std::vector<size_t> bools, readOnly;
  std::vector<pybind11::object> owners;
};

} // namespace tile::python
