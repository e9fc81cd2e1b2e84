tile_mlir_library(TilePTXDialect Dialect.cpp)
