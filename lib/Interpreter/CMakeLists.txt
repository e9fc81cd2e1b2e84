tile_mlir_library(TileInterpreter
  Arith.cpp
  Compute.cpp
  ControlFlow.cpp
  CudaCalls.cpp
  Formats.cpp
  Frame.cpp
  Grids.cpp
  Interpreter.cpp
  ItemClock.cpp
  Math.cpp
  Memory.cpp
  Numbers.cpp
  Program.cpp
  RaceDetector.cpp
  Roles.cpp
  RowProduct.cpp
  Shapes.cpp
  Twins.cpp
  Watch.cpp)

# These loops want vectorizing, with the same results on hosts that have FMA.
set_source_files_properties(RowProduct.cpp PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "-O3;-ffp-contract=off")
# Every store runs through it.
set_source_files_properties(RaceDetector.cpp PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -O2)
