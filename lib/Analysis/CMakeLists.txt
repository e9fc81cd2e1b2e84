tile_mlir_library(TileAnalysis
  Affine.cpp
  AffineBounds.cpp
  Alignment.cpp)
