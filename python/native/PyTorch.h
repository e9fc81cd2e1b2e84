// What each launch asks of PyTorch, and tells it. A process that has not
// imported it pays next to nothing. The rare cases are left to Python, in
// tilewright/torch/contracts.py.
#pragma once

#include "Call.h"

namespace tile::python::pytorch {

/// Whether a dispatch mode, such as a tracer, must see every operator.
bool hasDispatchMode();

/// Whether `torch.jit.trace`, `torch.func` or forward mode is at work.
bool isTransforming();

/// Whether the call has tensors, and PyTorch must do more than count its
/// writes. Under deterministic algorithms it must, unless `isRepeatable`.
/// Dispatch modes are left out: they come first, before arguments are read.
bool hasSay(const Call &call, bool isRepeatable);

/// Raises the versions of the tensors among those arguments, by which autograd
/// knows that what it saved has changed.
void countWrites(const Call &call, std::span<const size_t> written);

} // namespace tile::python::pytorch
