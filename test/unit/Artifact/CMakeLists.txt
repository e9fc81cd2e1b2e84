tile_unit_test(ArtifactTest ArtifactTest.cpp LINKS TileArtifact)
