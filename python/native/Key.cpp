#include "Key.h"

namespace py = pybind11;

namespace tile::python {

/// Deeper than this, a value counts by its identity: it may well hold itself.
static constexpr int maxDepth = 9;

void Key::addParameter(const Parameter &parameter) {
  const auto &[axis, aligned, whole] = parameter.facts;
  put(Tag::Parameter,
      std::array{
          static_cast<char>(parameter.dtype), static_cast<char>(parameter.rank),
          static_cast<char>(axis.value_or(-1)),
          static_cast<char>(parameter.isArray + 2 * aligned + 4 * whole)});
}

void Key::addSequence(py::handle sequence) {
  addType(sequence.ptr());
  put(Tag::Items, PySequence_Fast_GET_SIZE(sequence.ptr()));
}

void Key::addAddress(PyObject *object) {
  put(Tag::Address, reinterpret_cast<uintptr_t>(object));
  referents.push_back(py::reinterpret_borrow<py::object>(object));
}

void Key::addType(PyObject *value) {
  PyTypeObject *type = Py_TYPE(value);
  if (PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE))
    addAddress(reinterpret_cast<PyObject *>(type));
  else
    put(Tag::Address, reinterpret_cast<uintptr_t>(type));
}

bool Key::addPlain(PyObject *value) {
  if (!value || value == Py_None || PyBool_Check(value)) {
    put(Tag::Address, reinterpret_cast<uintptr_t>(value));
    return true;
  }
  if (PyLong_CheckExact(value)) {
    int overflow = 0;
    long long integer = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (!overflow)
      put(Tag::Integer, integer);
    return !overflow;
  }
  if (PyFloat_Check(value)) {
    addType(value);
    put(Tag::Float, PyFloat_AS_DOUBLE(value));
    return true;
  }
  if (PyUnicode_CheckExact(value) && PyUnicode_IS_ASCII(value)) {
    put(Tag::String, PyUnicode_GET_LENGTH(value));
    bytes.append(static_cast<const char *>(PyUnicode_DATA(value)),
                 PyUnicode_GET_LENGTH(value));
    return true;
  }
  return false;
}

bool Key::addContents(PyObject *value, int depth) {
  if (PyTuple_Check(value) || PyList_Check(value)) {
    addSequence(value);
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(value); ++i)
      addConstant(PySequence_Fast_GET_ITEM(value, i), depth);
  } else if (PyDict_Check(value)) {
    addType(value);
    put(Tag::Items, PyDict_GET_SIZE(value));
    // Unlike its storage, an OrderedDict's iterator follows `move_to_end`.
    for (py::handle name : py::handle(value)) {
      addConstant(name.ptr(), depth);
      addConstant(PyDict_GetItem(value, name.ptr()), depth);
    }
  } else if (PyCell_Check(value)) {
    addConstant(PyCell_GET(value), depth);
  } else if (PyFunction_Check(value)) {
    addAddress(PyFunction_GET_CODE(value));
    addAddress(PyFunction_GET_GLOBALS(value));
    for (PyObject *part :
         {PyFunction_GET_CLOSURE(value), PyFunction_GET_DEFAULTS(value),
          PyFunction_GET_KW_DEFAULTS(value),
          reinterpret_cast<PyFunctionObject *>(value)->func_dict})
      addConstant(part, depth);
  } else {
    return false;
  }
  return true;
}

void Key::addConstant(PyObject *value, int depth) {
  if (addPlain(value))
    return;
  auto held = py::reinterpret_borrow<py::object>(value);
  if (depth < maxDepth && addContents(value, depth + 1))
    return;
  if (PyTuple_Check(value) || PyObject_Hash(value) == -1) {
    PyErr_Clear();
    return addAddress(value);
  }
  addType(value);
  bytes += static_cast<char>(Tag::Compared);
  compared.push_back(std::move(held));
}

py::object Key::finish() const {
  py::bytes packed(bytes);
  if (compared.empty())
    return std::move(packed);
  py::tuple key(compared.size() + 1);
  key[0] = packed;
  for (size_t i = 0; i < compared.size(); ++i)
    key[i + 1] = compared[i];
  return std::move(key);
}

} // namespace tile::python
