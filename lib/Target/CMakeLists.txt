tile_plain_library(TileTarget Target.cpp)
