tile_mlir_library(TileGPUToNVVM
  BulkCopies.cpp
  ConvertTileGPUToNVVM.cpp
  NVVMInstructions.cpp
  Signals.cpp
  Wgmma.cpp)
