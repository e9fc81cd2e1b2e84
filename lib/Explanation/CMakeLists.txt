tile_mlir_library(TileExplanation
  Explanation.cpp
  Layouts.cpp
  Names.cpp
  Roles.cpp
  SteadyState.cpp)
