#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"

#include <optional>
#include <string>

namespace tile {

/// Runs `work`, and returns the cause if it crashed: a failed assertion, a
/// stray access, or one of LLVM's fatal errors. The compiler lives in its
/// user's process, which a bug must not end. No destructor has run after a
/// crash, and whatever `work` was changing is best leaked.
std::optional<std::string> catchCrash(llvm::function_ref<void()> work);

} // namespace tile
