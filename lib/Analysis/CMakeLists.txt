tile_mlir_library(TileAnalysis
  Affine.cpp
  AffineBounds.cpp
  Alignment.cpp
  Conflicts.cpp
  Masks.cpp
  Products.cpp
  Spread.cpp)
