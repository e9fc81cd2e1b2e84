tile_plain_library(TileLayout
  Coalesced.cpp
  Layout.cpp
  MatrixTiling.cpp
  SharedLayout.cpp
  LINKS TileTarget)
