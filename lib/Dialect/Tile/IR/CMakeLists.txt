tile_mlir_library(TileDialect
  Combiner.cpp
  Dialect.cpp
  GridOps.cpp
  MemoryOps.cpp
  RoleOps.cpp
  Types.cpp)
