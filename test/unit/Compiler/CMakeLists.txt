tile_unit_test(CompilerTest CompilerTest.cpp LINKS TileCompiler)

# libTileCompiler hides MLIR, so a test with passes of its own links its parts.
# One of MLIR's archives has a `main`, so GoogleTest's must come first.
get_target_property(parts TileCompiler LINK_LIBRARIES)
tile_unit_test(SessionTest SessionTest.cpp
  LINKS $<TARGET_FILE:GTest::gtest_main> TileUsesMLIR ${parts})
