tile_plain_library(TileRuntime
  Cache.cpp
  Cuda/Cuda.cpp
  Cuda/Driver.cpp
  Cuda/Gpu.cpp
  Cuda/Scratch.cpp
  Device.cpp
  Evaluation.cpp
  Facts.cpp
  LINKS TileArtifact TileTarget ${CMAKE_DL_LIBS})
