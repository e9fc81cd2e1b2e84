#pragma once

#include <shared_mutex>

namespace tile {

/// While one exists, a `fork` in another thread waits. The child would inherit
/// whatever locks the compiler and LLVM hold, and no thread to release them.
class ForkGuard {
public:
  ForkGuard();
  ~ForkGuard();

private:
  std::shared_lock<std::shared_mutex> working;
};

} // namespace tile
