tile_unit_test(LayoutTest LayoutTest.cpp MatrixTilingTest.cpp
  SharedLayoutTest.cpp LINKS TileLayout)
