// How long work learns that nobody waits for it any more.
#pragma once

#include "tile/Support/Result.h"

#include <stop_token>

namespace tile {

/// Each worker sets its own; see Compiler/Worker.h. No other thread's stops.
inline thread_local std::stop_token stopToken;

/// Work that sees this may fail in silence, and leave its IR in any state.
inline bool isInterrupted() { return stopToken.stop_requested(); }

/// The error of work that has been stopped.
inline Error interruption() {
  return {"the compile was interrupted", Error::Kind::System};
}

} // namespace tile
