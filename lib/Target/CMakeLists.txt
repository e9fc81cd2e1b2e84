tile_plain_library(TileTarget Occupancy.cpp Target.cpp)
