#pragma once

#include "Boundary.h"

struct TileArtifact {
  tile::Executable executable;
};
