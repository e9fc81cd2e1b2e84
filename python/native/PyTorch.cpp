#include "PyTorch.h"

#include <algorithm>

namespace py = pybind11;

namespace tile::python::pytorch {

namespace {

/// The public functions are Python around these.
struct Api {
  explicit Api(py::handle core)
      : tensor(core.attr("TensorBase")),
        countModes(core.attr("_len_torch_dispatch_stack")),
        // TorchScript is being removed. `bool()` is false.
        isTracing(py::getattr(core, "_is_tracing", py::type::of(py::bool_()))),
        hasTransforms(core.attr("_are_functorch_transforms_active")),
        isGradEnabled(core.attr("is_grad_enabled")),
        isDeterministic(core.attr("_get_deterministic_algorithms")),
        incrementVersions(core.attr("_increment_version")),
        requiresGrad(tensor.attr("requires_grad")),
        forwardMode(
            py::module_::import("torch.autograd.forward_ad").attr("__dict__")) {
  }

  bool isTensor(py::handle value) const {
    return PyObject_TypeCheck(value.ptr(),
                              reinterpret_cast<PyTypeObject *>(tensor.ptr()));
  }

  py::object tensor, countModes, isTracing, hasTransforms, isGradEnabled,
      isDeterministic, incrementVersions;
  /// The descriptor, which is quicker than a lookup in each tensor.
  py::object requiresGrad;
  /// The module's globals.
  py::object forwardMode;
};

} // namespace

static py::handle intern(const char *name) {
  return PyUnicode_InternFromString(name);
}

/// Null until PyTorch is imported. It outlives the interpreter.
static const Api *findApi() {
  static const py::handle name = intern("torch._C");
  static const Api *api = nullptr;
  if (!api)
    if (py::handle core = PyDict_GetItem(PyImport_GetModuleDict(), name.ptr());
        core && !core.is_none())
      api = new Api(core);
  return api;
}

static py::object checked(PyObject *result) {
  if (!result)
    throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

static bool ask(py::handle question) {
  return PyObject_IsTrue(checked(PyObject_CallNoArgs(question.ptr())).ptr());
}

bool hasDispatchMode() {
  const Api *api = findApi();
  return api && ask(api->countModes);
}

bool isTransforming() {
  static const py::handle level = intern("_current_level");
  const Api *api = findApi();
  return api && (ask(api->isTracing) || ask(api->hasTransforms) ||
                 PyLong_AsLong(
                     PyDict_GetItem(api->forwardMode.ptr(), level.ptr())) >= 0);
}

bool hasSay(const Call &call, bool isRepeatable) {
  const Api *api = findApi();
  auto isTensor = [&](py::handle value) { return api->isTensor(value); };
  auto needsGradient = [&](py::handle value) {
    PyObject *descriptor = api->requiresGrad.ptr();
    return isTensor(value) &&
           checked(Py_TYPE(descriptor)
                       ->tp_descr_get(descriptor, value.ptr(), nullptr))
                   .ptr() == Py_True;
  };
  if (!api || std::ranges::none_of(call.values, isTensor))
    return false;
  return isTransforming() || (!isRepeatable && ask(api->isDeterministic)) ||
         (ask(api->isGradEnabled) &&
          std::ranges::any_of(call.values, needsGradient));
}

void countWrites(const Call &call, std::span<const size_t> written) {
  const Api *api = findApi();
  // A kernel that was given as IR may have been called with too few arguments.
  auto isTensor = [&](size_t index) {
    return index < call.values.size() && api->isTensor(call.values[index]);
  };
  size_t count = api ? std::ranges::count_if(written, isTensor) : 0;
  if (count == 0)
    return;
  py::tuple tensors(count);
  for (size_t index : written)
    if (isTensor(index))
      PyTuple_SET_ITEM(tensors.ptr(), --count,
                       call.values[index].inc_ref().ptr());
  checked(PyObject_CallOneArg(api->incrementVersions.ptr(), tensors.ptr()));
}

} // namespace tile::python::pytorch
