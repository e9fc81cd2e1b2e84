tile_mlir_library(TileInterpreter
  Arith.cpp
  Compute.cpp
  ControlFlow.cpp
  CudaCalls.cpp
  Formats.cpp
  Frame.cpp
  Grids.cpp
  Interpreter.cpp
  Math.cpp
  Memory.cpp
  Numbers.cpp
  Program.cpp
  Roles.cpp
  RowProduct.cpp
  Shapes.cpp
  Twins.cpp)

# These loops want vectorizing, with the same results on hosts that have FMA.
set_source_files_properties(RowProduct.cpp PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "-O3;-ffp-contract=off")
