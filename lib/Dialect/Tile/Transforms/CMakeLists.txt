tile_mlir_library(TileTransforms
  FoldAccumulators.cpp
  NarrowIntegers.cpp)
