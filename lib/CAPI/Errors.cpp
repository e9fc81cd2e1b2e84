#include "Boundary.h"

using namespace tile;

struct TileError {
  Error error;
};

/// Stands in where there is no memory for another error.
static TileError outOfMemory{{"out of memory", Error::Kind::System}};

TileError *capi::wrap(Error::Kind kind, const char *message) noexcept {
  try {
    return new TileError{{message, kind}};
  } catch (const std::bad_alloc &) {
    return &outOfMemory;
  }
}

int32_t tileApiVersion() { return TILE_API_VERSION; }

int32_t tileErrorKind(const TileError *error) {
  if (!error)
    return 0;
  switch (error->error.kind) {
  case Error::Kind::Input:
    return TileErrorInput;
  case Error::Kind::System:
    return TileErrorSystem;
  case Error::Kind::Simulation:
    return TileErrorSimulation;
  case Error::Kind::Bug:
    break;
  }
  return TileErrorBug;
}

const char *tileErrorMessage(const TileError *error) {
  return error ? error->error.message.c_str() : nullptr;
}

void tileErrorDestroy(TileError *error) {
  if (error != &outOfMemory)
    delete error;
}
