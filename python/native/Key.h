// What selects one trace of a kernel among its others.
#pragma once

#include "tile/Artifact/Artifact.h"

#include <pybind11/pybind11.h>

namespace tile::python {

class Key {
public:
  Key() { bytes.reserve(192); }

  /// Tells apart whatever a kernel could: 1, 1.0 and True; 0.0 and -0.0.
  /// Containers and functions count by their contents, so one that is written
  /// in the call, and is a new object each time, finds the same trace. An
  /// object with an `==` of its own counts by that and by its contents.
  void addConstant(pybind11::handle value) { addConstant(value.ptr(), 0); }

  void addParameter(const Parameter &parameter);
  /// A tuple or a list, whose items follow.
  void addSequence(pybind11::handle sequence);
  void addFlag(bool flag) { put(Tag::Flag, flag); }

  /// A hashable object.
  pybind11::object finish() const;

  /// The key holds their addresses, so whoever keeps it must keep them.
  std::vector<pybind11::object> referents;

private:
  enum class Tag : char {
    Flag,
    Parameter,
    Integer,
    Float,
    String,
    Items,
    Address,
    Compared,
  };

  template <typename T>
  void put(Tag tag, T payload) {
    bytes += static_cast<char>(tag);
    bytes.append(reinterpret_cast<const char *>(&payload), sizeof(payload));
  }

  void addConstant(PyObject *value, int depth);
  bool addPlain(PyObject *value);
  bool addContents(PyObject *value, int depth);
  void addAttributes(PyObject *value, int depth);
  void addSpelling(PyObject *value);
  void addAddress(PyObject *object);
  void addType(PyObject *value);

  std::string bytes;
  /// The constants that only their own `==` can compare.
  std::vector<pybind11::object> compared;
};

} // namespace tile::python
