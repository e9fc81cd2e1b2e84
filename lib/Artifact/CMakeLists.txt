tile_plain_library(TileArtifact
  Format.cpp
  PlanText.cpp
  Sha256.cpp
  Validate.cpp)
