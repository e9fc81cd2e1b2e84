tile_mlir_library(TileRunner
  Npy.cpp
  Outputs.cpp
  Runner.cpp)
