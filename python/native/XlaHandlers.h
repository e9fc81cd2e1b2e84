// The functions that XLA calls to run a kernel from inside a JAX program.
#pragma once

#include <pybind11/pybind11.h>

namespace tile::python {

void defineXlaHandlers(pybind11::module_ &module);

} // namespace tile::python
