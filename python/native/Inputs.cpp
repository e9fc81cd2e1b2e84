#include "Inputs.h"

#include <algorithm>

namespace py = pybind11;

namespace tile::python {

static PyObject *partOf(py::handle tuple, Py_ssize_t index) {
  return PyTuple_GET_ITEM(tuple.ptr(), index);
}

static PyObject *nullIf(py::handle value, py::handle marker) {
  return value.is(marker) ? nullptr : value.ptr();
}

Inputs::Inputs(py::handle given)
    : snapshot(py::reinterpret_borrow<py::object>(given)),
      hasReadings(py::len(given.attr("readings")) > 0) {
  py::object absent = snapshot.attr("absent");
  for (py::handle each : snapshot.attr("namespaces")) {
    std::vector<Binding> bindings;
    for (auto [name, value] : py::dict(each.attr("watched")))
      bindings.push_back({name.ptr(), nullIf(value, absent)});
    PyObject *type = nullIf(each.attr("of_class"), Py_None);
    namespaces.push_back({each.attr("entries").ptr(), std::move(bindings),
                          reinterpret_cast<PyTypeObject *>(type)});
  }
  for (py::handle each : snapshot.attr("functions")) {
    PyObject *parts = partOf(each, 1);
    functions.push_back({partOf(each, 0), partOf(parts, 0),
                         nullIf(partOf(parts, 1), Py_None),
                         nullIf(partOf(parts, 2), Py_None)});
  }
  for (py::handle each : snapshot.attr("fields"))
    fields.push_back(
        {partOf(each, 0), partOf(each, 1), nullIf(partOf(each, 2), absent)});
  for (py::handle each : snapshot.attr("containers")) {
    PyObject *list = partOf(each, 1);
    containers.push_back({partOf(each, 0),
                          {PySequence_Fast_ITEMS(list),
                           static_cast<size_t>(PyList_GET_SIZE(list))}});
  }
  for (py::handle each : snapshot.attr("questions"))
    questions.push_back(
        {each.ptr(), each.attr("function").ptr(), each.attr("arguments").ptr(),
         each.attr("keywords").ptr(), each.attr("answer").ptr()});
}

bool Inputs::Namespace::holds() const {
  if (version && type->tp_version_tag == version)
    return true;
  for (auto [name, value] : bindings)
    if (PyDict_GetItemWithError(entries, name) != value)
      return false;
  if (type)
    version = type->tp_version_tag;
  return true;
}

bool Inputs::Function::holds() const {
  return PyFunction_GET_CODE(function) == code &&
         PyFunction_GET_DEFAULTS(function) == defaults &&
         PyFunction_GET_KW_DEFAULTS(function) == keywordDefaults;
}

bool Inputs::Field::holds() const {
  auto found = py::reinterpret_steal<py::object>(
      Py_TYPE(descriptor)->tp_descr_get(descriptor, owner, nullptr));
  if (!found)
    PyErr_Clear();
  return found.ptr() == value;
}

bool Inputs::Container::holds() const {
  std::span<PyObject *const> rest = contents;
  auto differs = [](PyObject *object, void *state) -> int {
    auto &expected = *static_cast<std::span<PyObject *const> *>(state);
    if (expected.empty() || expected.front() != object)
      return 1;
    expected = expected.subspan(1);
    return 0;
  };
  if (PyDict_Check(container)) {
    Py_ssize_t position = 0;
    PyObject *key = nullptr, *value = nullptr;
    while (PyDict_Next(container, &position, &key, &value))
      if (differs(key, &rest) || differs(value, &rest))
        return false;
  }
  if (!PyDict_CheckExact(container) && PyObject_IS_GC(container) &&
      Py_TYPE(container)->tp_traverse(container, differs, &rest))
    return false;
  return rest.empty();
}

bool Inputs::Question::holds() const {
  auto now = py::reinterpret_steal<py::object>(
      PyObject_Call(function, arguments, keywords));
  if (now.ptr() == answer)
    return true;
  if (now)
    now = py::reinterpret_steal<py::object>(
        PyObject_CallMethod(question, "accepts", "(O)", now.ptr()));
  if (now)
    return now.ptr() == Py_True;
  // The next trace meets the same error, and says where.
  if (!PyErr_ExceptionMatches(PyExc_Exception))
    throw py::error_already_set();
  PyErr_Clear();
  return false;
}

bool Inputs::areCurrent() const {
  auto hold = [](const auto &all) {
    return std::ranges::all_of(all,
                               [](const auto &each) { return each.holds(); });
  };
  return hold(namespaces) && hold(functions) && hold(fields) &&
         hold(containers) && hold(questions) &&
         (!hasReadings || snapshot.attr("changed_reading")().is_none());
}

py::bytes fieldsOf(py::handle object) {
  return {reinterpret_cast<const char *>(object.ptr()) + sizeof(PyObject),
          Py_TYPE(object.ptr())->tp_basicsize - sizeof(PyObject)};
}

} // namespace tile::python
