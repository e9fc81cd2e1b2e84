tile_mlir_library(TileRunner
  GpuKernel.cpp
  Npy.cpp
  Outputs.cpp
  Runner.cpp)
