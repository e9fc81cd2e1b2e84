tile_unit_test(CAPITest CAPITest.cpp LINKS TileCompilerC StandInDriver)
target_compile_definitions(CAPITest PRIVATE
  AXPY="${PROJECT_SOURCE_DIR}/examples/embedding/axpy.mlir")
