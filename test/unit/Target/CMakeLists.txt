tile_unit_test(TargetTest OccupancyTest.cpp LINKS TileTarget)
