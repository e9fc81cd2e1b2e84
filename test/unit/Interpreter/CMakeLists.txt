# libTileCompiler does not export these, and they need no MLIR.
tile_unit_test(InterpreterTest RaceDetectorTest.cpp
  ${PROJECT_SOURCE_DIR}/lib/Interpreter/ItemClock.cpp
  ${PROJECT_SOURCE_DIR}/lib/Interpreter/RaceDetector.cpp)
target_include_directories(InterpreterTest PRIVATE ${PROJECT_SOURCE_DIR}/include)
