// The Python state that a trace read, checked at each call without Python.
#pragma once

#include <pybind11/pybind11.h>

#include <span>

namespace tile::python {

class Inputs {
public:
  /// `snapshot` is a `tilewright.tracing.snapshot.Snapshot`, whose `changed`
  /// this mirrors.
  explicit Inputs(pybind11::handle snapshot);

  /// Whether all of it is as it was.
  bool areCurrent() const;

  /// It owns all that the lists below point to. In them, null is "absent".
  const pybind11::object snapshot;

private:
  struct Binding {
    PyObject *name, *value;
  };
  struct Namespace {
    PyObject *entries;
    std::vector<Binding> bindings;
    /// If `entries` is a class's: the class, and its version when the bindings
    /// last held. CPython gives a class a new version at each change.
    PyTypeObject *type;
    mutable unsigned version = 0;

    bool holds() const;
  };
  struct Function {
    PyObject *function, *code, *defaults, *keywordDefaults;

    bool holds() const;
  };
  struct Field {
    PyObject *descriptor, *owner, *value;

    bool holds() const;
  };
  struct Container {
    PyObject *container;
    std::span<PyObject *const> contents;

    bool holds() const;
  };
  struct Question {
    PyObject *question, *function, *arguments, *keywords, *answer;

    bool holds() const;
  };

  std::vector<Namespace> namespaces;
  std::vector<Function> functions;
  std::vector<Field> fields;
  std::vector<Container> containers;
  std::vector<Question> questions;
  bool hasReadings;
};

/// The bytes of an object's C structure, after the header that all share.
pybind11::bytes fieldsOf(pybind11::handle object);

} // namespace tile::python
