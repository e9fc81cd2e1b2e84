tile_mlir_library(TileGPUToROCDL
  ConvertTileGPUToROCDL.cpp
  GlobalMemory.cpp
  Messages.cpp
  Mfma.cpp
  ROCDLInstructions.cpp
  Signals.cpp)
