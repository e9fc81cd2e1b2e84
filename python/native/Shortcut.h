// How a warm call reaches the driver with no Python on the way.
//
// Python traces and compiles, and leaves a `Shortcut` in a dictionary under the
// call's key. Whatever a shortcut cannot do, errors included, goes back to
// Python.
#pragma once

#include "Binder.h"
#include "Inputs.h"

#include <list>

namespace tile::python {

/// `count` parameters, of which only `written` is filled in.
std::vector<Parameter> markWritten(std::span<const size_t> written,
                                   size_t count);

/// One trace of a kernel, and the code that has been compiled from it.
class Shortcut {
public:
  /// `inputs` is a `tilewright.tracing.snapshot.Snapshot`.
  Shortcut(const std::vector<size_t> &written, size_t arguments,
           pybind11::handle inputs);

  /// For Python's collector: a kernel's globals lead back to the kernel.
  const pybind11::object &inputs() const { return state.snapshot; }

  /// Whether all that the trace read is as it was.
  bool isCurrent() const { return state.areCurrent(); }

  bool isDisjoint(const Call &call) const;

  /// Later calls like this one, under this very `options` object, launch that.
  void addRoute(const Call &call, pybind11::object options,
                const Executable &executable);

  /// False if there is no route, if the call must be refused, or if PyTorch has
  /// a say in it and it is not yet admitted.
  bool launch(const Call &call, pybind11::handle options,
              std::optional<Stream> stream, bool isAdmitted) const;

  /// Whether it has been found to give the same bits on every run.
  bool isRepeatable = false;

private:
  struct Route {
    pybind11::object options;
    int device;
    bool disjoint;
    Gpu *gpu;
    Executable executable;
  };

  std::vector<size_t> written;
  std::vector<Parameter> parameters;
  Inputs state;

  /// Another thread may add one while a route is in use.
  std::list<Route> routes;
};

/// Launches and returns None, or returns the `BoundCall` for Python to run.
pybind11::object dispatch(const Binder &binder, const pybind11::dict &shortcuts,
                          pybind11::handle options, const pybind11::tuple &args,
                          const pybind11::dict &kwargs);

} // namespace tile::python
