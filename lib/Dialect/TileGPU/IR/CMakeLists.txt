tile_mlir_library(TileGPUDialect
  Dialect.cpp
  Encodings.cpp
  Ops.cpp)
