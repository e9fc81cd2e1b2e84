#include "Twins.h"

#include "tile/Interpreter/Twins.h"

#include <cstring>
#include <pybind11/stl.h>

namespace py = pybind11;
using namespace tile;

namespace {

/// Takes a list of `bytes`, and returns `bytes`.
class PythonTwin {
public:
  explicit PythonTwin(py::function callable)
      : callable(new py::function(std::move(callable)), release) {}

  Result<Words> operator()(std::span<const Words> arguments) const {
    py::gil_scoped_acquire held;
    try {
      py::list columns;
      for (const Words &words : arguments)
        columns.append(py::bytes(reinterpret_cast<const char *>(words.data()),
                                 words.size() * sizeof(uint64_t)));
      auto bytes = (*callable)(columns).cast<std::string>();
      Words results(bytes.size() / sizeof(uint64_t));
      std::memcpy(results.data(), bytes.data(),
                  results.size() * sizeof(uint64_t));
      return results;
    } catch (const std::exception &raised) {
      return Error{raised.what()};
    }
  }

private:
  /// Copies come and go on threads that do not hold the GIL.
  static void release(py::function *callable) {
    py::gil_scoped_acquire held;
    delete callable;
  }

  std::shared_ptr<py::function> callable;
};

} // namespace

static DType dtypeFrom(const std::string &name) {
  if (std::optional<DType> dtype = dtypeNamed(name))
    return *dtype;
  throw py::value_error("there is no dtype " + name);
}

void python::defineTwins(py::module_ &module) {
  module.def("define_twin", [](std::string name, std::string source,
                               const std::vector<std::string> &parameters,
                               const std::string &result, py::function twin) {
    CudaFunction function{
        std::move(name), std::move(source), {}, dtypeFrom(result)};
    for (const std::string &parameter : parameters)
      function.parameters.push_back(dtypeFrom(parameter));
    defineTwin(function, PythonTwin(std::move(twin)));
  });
}
