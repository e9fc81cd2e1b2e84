tile_plain_library(TileArtifact
  Draft.cpp
  Format.cpp
  PlanText.cpp
  Sha256.cpp
  Validate.cpp)
