#pragma once

#include <pybind11/pybind11.h>

namespace tile::python {

/// Adds `define_twin`, by which Python stands in for a function in CUDA C++.
void defineTwins(pybind11::module_ &module);

} // namespace tile::python
