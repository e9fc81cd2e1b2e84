// tilewright._runtime: arguments, artifacts and launches. It holds no LLVM.
#include "Call.h"
#include "Errors.h"
#include "tile/Artifact/Format.h"
#include "tile/Runtime/Cache.h"
#include "tile/Runtime/Facts.h"

#include <pybind11/stl.h>

namespace py = pybind11;
using namespace tile;
using namespace tile::python;

static void defineParameter(py::module_ &module) {
  py::class_<Parameter>(module, "Parameter")
      .def_readonly("name", &Parameter::name)
      .def_readonly("is_array", &Parameter::isArray)
      .def_readonly("rank", &Parameter::rank)
      .def_readonly("written", &Parameter::written)
      .def_property_readonly(
          "dtype", [](const Parameter &self) { return nameOf(self.dtype); })
      .def_property_readonly("facts", [](const Parameter &self) {
        const auto &[axis, aligned, whole] = self.facts;
        return std::tuple(axis, aligned, whole);
      });
}

static void defineCall(py::module_ &module) {
  py::class_<Call>(module, "Call")
      .def(py::init<const py::list &>())
      .def_readonly("device", &Call::device)
      .def("key", [](const Call &self) { return py::bytes(self.key()); })
      .def("parameters", &Call::parameters)
      .def("is_narrow",
           [](const Call &self) { return isNarrow(self.arguments); })
      .def("is_disjoint", &Call::isDisjoint)
      .def("find_read_only", &Call::findReadOnly)
      .def("launch", [](const Call &self, const Executable &executable) {
        unwrapReleased(Input::Arguments,
                       [&] { return self.launch(executable); });
      });
}

/// The fields of `tilewright.programs.Resources`.
static py::tuple resourcesOf(const Artifact &artifact) {
  int threads = 0, sharedBytes = 0;
  for (const KernelPlan &kernel : artifact.plan.kernels) {
    threads = std::max(threads, kernel.threads);
    sharedBytes = std::max(sharedBytes, kernel.sharedBytes);
  }
  return py::make_tuple(threads, sharedBytes, artifact.resources.registers,
                        artifact.resources.spilledBytes);
}

static void defineExecutable(py::module_ &module) {
  py::class_<Executable>(module, "Executable")
      .def(py::init([](const py::capsule &artifact) {
        return std::make_unique<Executable>(
            *artifact.get_pointer<std::shared_ptr<const Artifact>>());
      }))
      .def_property_readonly(
          "target",
          [](const Executable &self) { return self.artifact().target; })
      .def_property_readonly(
          "assembly",
          [](const Executable &self) { return self.artifact().assembly; })
      .def_property_readonly("binary",
                             [](const Executable &self) {
                               return py::bytes(self.artifact().binary);
                             })
      .def_property_readonly(
          "remarks",
          [](const Executable &self) { return self.artifact().remarks; })
      .def_property_readonly(
          "resources",
          [](const Executable &self) { return resourcesOf(self.artifact()); })
      .def("serialize", [](const Executable &self) {
        return py::bytes(serialize(self.artifact()));
      });
}

PYBIND11_MODULE(_runtime, module) {
  py::list names;
  for (const DTypeInfo &dtype : dtypeTable)
    names.append(dtype.name);
  module.attr("DTYPES") = py::tuple(names);
  module.attr("HOST") = Call::host;
  module.attr("UNKNOWN_GPU") = Call::unknownGpu;

  defineParameter(module);
  defineExecutable(module);
  defineCall(module);
  module.def("cache_directory", [] { return py::bytes(cacheDirectory()); });
  module.def("shared_bytes_of", [](int device) {
    return unwrap(
        unwrap(Gpu::get(device), Input::Arguments)->sharedBytesOption(),
        Input::Arguments);
  });
  module.def("target_of", [](int device) {
    return unwrap(unwrap(Gpu::get(device), Input::Arguments)->target(),
                  Input::Arguments);
  });
}
