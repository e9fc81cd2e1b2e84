tile_plain_library(TileLayout
  Coalesced.cpp
  Layout.cpp
  MatrixTiling.cpp
  Routing.cpp
  SharedLayout.cpp
  LINKS TileTarget)
