#include "Shortcut.h"

#include "PyTorch.h"
#include "tile/Runtime/Facts.h"

#include <algorithm>

namespace py = pybind11;

namespace tile::python {

std::vector<Parameter> markWritten(std::span<const size_t> written,
                                   size_t count) {
  std::vector<Parameter> parameters(count);
  for (size_t index : written)
    if (index < count)
      parameters[index].written = true;
  return parameters;
}

Shortcut::Shortcut(const std::vector<size_t> &written, size_t arguments,
                   py::handle inputs)
    : written(written), parameters(markWritten(written, arguments)),
      snapshot(py::reinterpret_borrow<py::object>(inputs)),
      watchesBuffers(py::len(inputs.attr("buffers")) > 0) {
  auto triples = [&]<typename Triple>(const char *name,
                                      std::vector<Triple> &all) {
    for (py::handle each : inputs.attr(name)) {
      auto parts = each.cast<py::tuple>();
      all.push_back({parts[0].ptr(), parts[1].ptr(), parts[2].ptr()});
    }
  };
  triples("bindings", bindings);
  triples("containers", containers);
}

static std::span<PyObject *const> itemsOf(PyObject *list) {
  return {PySequence_Fast_ITEMS(list),
          static_cast<size_t>(PyList_GET_SIZE(list))};
}

static bool holds(PyObject *space, PyObject *name, PyObject *value) {
  if (PyDict_CheckExact(space))
    return PyDict_GetItem(space, name) == value;
  auto found = py::reinterpret_steal<py::object>(PyObject_GetItem(space, name));
  PyErr_Clear();
  return found.ptr() == value;
}

static bool contains(PyObject *read, PyObject *container,
                     std::span<PyObject *const> before) {
  if (PyCell_Check(container))
    return PyCell_GET(container) == (before.empty() ? nullptr : before.front());
  if (PyList_CheckExact(container))
    return std::ranges::equal(itemsOf(container), before);
  py::list now = py::handle(read)(py::handle(container));
  return std::ranges::equal(itemsOf(now.ptr()), before);
}

bool Shortcut::isCurrent() const {
  if (watchesBuffers)
    return snapshot.attr("changed")().is_none();
  for (auto [space, name, value] : bindings)
    if (!holds(space, name, value))
      return false;
  return std::ranges::all_of(containers, [](const Container &each) {
    return contains(each.read, each.container, itemsOf(each.contents));
  });
}

bool Shortcut::isDisjoint(const Call &call) const {
  return tile::isDisjoint(call.arguments, parameters);
}

void Shortcut::addRoute(const Call &call, py::object options,
                        const Executable &executable) {
  Gpu &gpu = gpuNumbered(call.device);
  routes.push_back(
      {std::move(options), call.device, isDisjoint(call), &gpu, executable});
}

bool Shortcut::launch(const Call &call, py::handle options,
                      std::optional<Stream> stream) const {
  bool disjoint = isDisjoint(call);
  auto route = std::ranges::find_if(routes, [&](const Route &each) {
    return each.options.is(options) && each.device == call.device &&
           each.disjoint == disjoint;
  });
  if (route == routes.end() || call.findReadOnly(written))
    return false;
  pytorch::countWrites(call, written);
  // The driver blocks when its queue is full.
  unwrapReleased(Input::Arguments, [&] {
    return call.launch(*route->gpu, route->executable, stream);
  });
  return true;
}

py::object dispatch(const Binder &binder, const py::dict &shortcuts,
                    py::handle options, const py::tuple &args,
                    const py::dict &kwargs) {
  BoundCall call = binder.bind(args, kwargs);
  if (auto found = py::reinterpret_borrow<py::object>(
          PyDict_GetItem(shortcuts.ptr(), call.key.ptr()))) {
    const auto &shortcut = found.cast<const Shortcut &>();
    if (shortcut.isCurrent() && !pytorch::hasSay(call, shortcut.isRepeatable) &&
        shortcut.launch(call, options, std::nullopt))
      return py::none();
  }
  return py::cast(std::move(call));
}

} // namespace tile::python
