// tilewright._compiler: building IR, compiling it, and running it on the host.
#include "Call.h"
#include "Errors.h"
#include "Twins.h"
#include "tile/Compiler/Compiler.h"
#include "tile/Compiler/OptionTable.h"
#include "tile/Explanation/Explanation.h"
#include "tile/Frontend/Builder.h"
#include "tile/Frontend/Effects.h"
#include "tile/Interpreter/Interpreter.h"
#include "tile/Simulator/Simulator.h"

#include <pybind11/stl.h>

namespace py = pybind11;
using namespace tile;
using namespace tile::python;

static void defineBuilder(py::module_ &module) {
  py::class_<Builder>(module, "Builder")
      .def(py::init())
      .def("locate", &Builder::locate)
      .def("locate_call",
           [](Builder &self, Builder::Location callee,
              Builder::Location caller) {
             return unwrap(self.locateCall(callee, caller), Input::Kernel);
           })
      .def("create_block", &Builder::createBlock)
      .def("add_argument",
           [](Builder &self, Builder::Block block, const std::string &type,
              Builder::Location location) {
             return unwrap(self.addArgument(block, type, location),
                           Input::Kernel);
           })
      .def("append",
           [](Builder &self, Builder::Block block, std::string name,
              std::vector<Builder::Value> operands,
              std::vector<std::string> types, std::string attributes,
              std::vector<Builder::Block> regions, Builder::Location location) {
             Builder::Operation operation{
                 std::move(name), std::move(operands), std::move(types),
                 std::move(attributes), std::move(regions)};
             return unwrap(self.append(block, operation, location),
                           Input::Kernel);
           })
      .def("finish", [](Builder &self, Builder::Block block) {
        return unwrapReleased(Input::Kernel,
                              [&] { return self.finish(block); });
      });
}

static void defineEffects(py::module_ &module) {
  py::class_<Effects>(module, "Effects")
      .def(py::init([](std::string_view ir) {
        return unwrapReleased(Input::Kernel, [&] { return effectsOf(ir); });
      }))
      .def_readonly("read", &Effects::read)
      .def_readonly("order_dependence", &Effects::orderDependence);
}

static Options optionsFrom(std::string_view text) {
  return unwrap(parseOptions(text), Input::Arguments);
}

/// Options travel as their text, which Python can use as a key.
static std::string withOption(std::string_view text, std::string_view name,
                              const OptionValue &value) {
  Options options = optionsFrom(text);
  unwrap(setOption(options, name, value), Input::Arguments);
  return printOptions(options);
}

static py::capsule compileToCapsule(std::string_view ir,
                                    std::string_view optionText) {
  Options options = optionsFrom(optionText);
  std::vector<std::string> warnings;
  SharedArtifact artifact = unwrapReleased(Input::Kernel, [&] {
    return compileCached(ir, options, [&](const std::string &message) {
      warnings.push_back(message);
    });
  });
  for (const std::string &message : warnings)
    if (PyErr_WarnEx(PyExc_RuntimeWarning, message.c_str(), 1) != 0)
      throw py::error_already_set();
  return {new SharedArtifact(std::move(artifact)),
          [](void *held) { delete static_cast<SharedArtifact *>(held); }};
}

static std::string explainToJson(std::string_view ir,
                                 std::string_view optionText,
                                 const Executable &compiled) {
  Options options = optionsFrom(optionText);
  return unwrapReleased(
      Input::Kernel, [&] { return explain(ir, options, compiled.artifact()); });
}

static bool isInterrupted() {
  py::gil_scoped_acquire held;
  return PyErr_Occurred() || PyErr_CheckSignals() != 0;
}

/// What a signal's handler raised takes the place of the run's own error.
static void runInterruptibly(const std::function<Status()> &run) {
  Status status = [&] {
    py::gil_scoped_release released;
    return run();
  }();
  if (PyErr_Occurred())
    throw py::error_already_set();
  unwrap(std::move(status), Input::Arguments);
}

static void interpret(const Interpreter &interpreter, const Call &call) {
  runInterruptibly(
      [&] { return interpreter.run(call.arguments, isInterrupted); });
}

static void defineInterpreter(py::module_ &module) {
  py::class_<Interpreter>(module, "Interpreter")
      .def(py::init([](std::string_view ir) {
        return unwrapReleased(Input::Kernel,
                              [&] { return Interpreter::create(ir); });
      }))
      .def("parameters",
           [](const Interpreter &self) { return self.signature().parameters; })
      .def("run", interpret);
}

static std::vector<SharedAccess>
simulate(const Simulator &simulator, const Call &call, bool countsConflicts) {
  std::vector<SharedAccess> accesses;
  runInterruptibly([&] {
    SimulationLimits limits;
    limits.interrupted = isInterrupted;
    return simulator.run(call.arguments, limits,
                         countsConflicts ? &accesses : nullptr);
  });
  return accesses;
}

static void defineSimulator(py::module_ &module) {
  py::class_<SharedAccess>(module, "SharedAccess")
      .def("fields", [](const SharedAccess &self) {
        return std::tuple(self.location, self.instruction, self.bytes,
                          self.loopDepth, self.executions, self.conflicts);
      });
  py::class_<Simulator>(module, "Simulator")
      .def(py::init([](std::string_view ir, std::string_view optionText) {
        Options options = optionsFrom(optionText);
        return unwrapReleased(Input::Kernel,
                              [&] { return Simulator::create(ir, options); });
      }))
      .def("run", simulate);
}

PYBIND11_MODULE(_compiler, module) {
  // It defines the classes Call and Parameter.
  py::module_::import("tilewright._runtime");

  defineBuilder(module);
  defineEffects(module);
  defineInterpreter(module);
  defineSimulator(module);
  defineTwins(module);
  module.def("with_option", withOption);
  module.def("compile", compileToCapsule);
  module.def("explain", explainToJson);
  module.def("add_assembler_directory", addAssemblerDirectory);
}
