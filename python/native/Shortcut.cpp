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
      state(inputs) {}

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
                      std::optional<Stream> stream, bool isAdmitted) const {
  bool disjoint = isDisjoint(call);
  auto route = std::ranges::find_if(routes, [&](const Route &each) {
    return each.options.is(options) && each.device == call.device &&
           each.disjoint == disjoint;
  });
  if (route == routes.end() || call.findReadOnly(written) ||
      (!isAdmitted && pytorch::hasSay(call, isRepeatable)))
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
    if (shortcut.isCurrent() &&
        shortcut.launch(call, options, std::nullopt, false))
      return py::none();
  }
  return py::cast(std::move(call));
}

} // namespace tile::python
