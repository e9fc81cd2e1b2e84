#include "Call.h"

#include "Errors.h"
#include "tile/Runtime/Facts.h"

#include <algorithm>

namespace py = pybind11;

namespace tile::python {

static int64_t asInteger(PyObject *object) {
  int64_t integer = PyLong_AsLongLong(object);
  if (integer == -1 && PyErr_Occurred())
    throw py::error_already_set();
  return integer;
}

static std::vector<int64_t> asIntegers(PyObject *tuple) {
  if (!PyTuple_Check(tuple))
    throw py::type_error("an array's shape and strides must be tuples");
  std::vector<int64_t> integers(PyTuple_GET_SIZE(tuple));
  for (size_t i = 0; i < integers.size(); ++i)
    integers[i] = asInteger(PyTuple_GET_ITEM(tuple, i));
  return integers;
}

static void *asPointer(PyObject *object) {
  void *pointer = PyLong_AsVoidPtr(object);
  if (!pointer && PyErr_Occurred())
    throw py::error_already_set();
  return pointer;
}

static std::string nameOfDevice(int device) {
  if (device == Call::host)
    return "the host";
  return device == Call::unknownGpu ? "a GPU" : "GPU " + std::to_string(device);
}

Call::Call(const py::list &values) {
  arguments.reserve(values.size());
  for (py::handle value : values) {
    if (PyBool_Check(value.ptr()))
      bools.push_back(arguments.size());
    if (PyFloat_Check(value.ptr()))
      arguments.emplace_back(PyFloat_AS_DOUBLE(value.ptr()));
    else if (PyLong_Check(value.ptr()))
      arguments.emplace_back(asInteger(value.ptr()));
    else
      addArray(value.cast<py::tuple>());
  }
  if (needsLookup)
    device = unwrap(Gpu::holding(arguments), Input::Arguments)->ordinal();
}

void Call::addArray(const py::tuple &description) {
  enum Field { Address, Type, Shape, Strides, Device, Stream, ReadOnly, Count };
  auto field = [&](Field at) {
    return PyTuple_GET_ITEM(description.ptr(), at);
  };
  if (description.size() < Count ||
      static_cast<size_t>(asInteger(field(Type))) >= dtypeTable.size())
    throw py::type_error("not the description of an array");

  ArrayView array{asPointer(field(Address)),
                  static_cast<DType>(asInteger(field(Type))),
                  asIntegers(field(Shape)), asIntegers(field(Strides))};
  if (array.shape.size() != array.strides.size())
    throw py::value_error("an array must have one stride for each axis");
  if (!array.data && !isEmpty(array))
    throw py::value_error("an array has elements but no memory");

  auto home = static_cast<int>(asInteger(field(Device)));
  needsLookup |= home == unknownGpu;
  if (hasArrays && home != device &&
      (home == host || device == host || !needsLookup))
    throw py::value_error("a kernel's arrays must be on one device, but some "
                          "are on " +
                          nameOfDevice(device) + " and some on " +
                          nameOfDevice(home));
  device = home;
  hasArrays = true;

  if (field(Stream) != Py_None) {
    tile::Stream stream = asPointer(field(Stream));
    if (std::ranges::find(streams, stream) == streams.end())
      streams.push_back(stream);
  }
  if (field(ReadOnly) == Py_True)
    readOnly.push_back(arguments.size());
  arguments.emplace_back(std::move(array));
}

Parameter Call::parameter(size_t index) const {
  if (const auto *array = std::get_if<ArrayView>(&arguments[index]))
    return {.dtype = array->dtype,
            .isArray = true,
            .rank = static_cast<int>(array->shape.size()),
            .facts = factsOf(*array)};
  if (std::holds_alternative<double>(arguments[index]))
    return {.dtype = DType::Float64};
  bool isBool = std::ranges::binary_search(bools, index);
  return {.dtype = isBool ? DType::Bool : DType::Int64};
}

std::vector<Parameter> Call::parameters() const {
  std::vector<Parameter> all;
  all.reserve(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i)
    all.push_back(parameter(i));
  return all;
}

std::string Call::key() const {
  std::string key(1, isNarrow(arguments) ? 'n' : 'w');
  for (size_t i = 0; i < arguments.size(); ++i) {
    Parameter each = parameter(i);
    const auto &[axis, aligned, whole] = each.facts;
    for (int fact : {static_cast<int>(each.dtype), each.rank, axis.value_or(-1),
                     each.isArray + 2 * aligned + 4 * whole})
      key += static_cast<char>(fact);
  }
  return key;
}

bool Call::isDisjoint(const std::vector<size_t> &written) const {
  std::vector<Parameter> all(arguments.size());
  for (size_t index : written)
    all.at(index).written = true;
  return tile::isDisjoint(arguments, all);
}

std::optional<size_t>
Call::findReadOnly(const std::vector<size_t> &written) const {
  auto found = std::ranges::find_first_of(readOnly, written);
  return found == readOnly.end() ? std::nullopt : std::optional(*found);
}

Status Call::launch(const Executable &executable) const {
  Result<Gpu *> gpu = Gpu::get(device);
  if (!gpu)
    return gpu.error();
  Stream stream = streams.empty() ? nullptr : streams.front();
  // Arrays from two libraries may have work queued on two streams. That is rare
  // enough to wait for on the host, before the launch and after it.
  for (size_t i = 1; i < streams.size(); ++i)
    if (Status waited = (*gpu)->synchronize(streams[i]); !waited)
      return waited;
  Status launched = (*gpu)->launch(executable, arguments, stream);
  if (!launched || streams.size() <= 1)
    return launched;
  return (*gpu)->synchronize(stream);
}

} // namespace tile::python
