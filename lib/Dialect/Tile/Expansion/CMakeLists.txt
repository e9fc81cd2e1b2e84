tile_mlir_library(TileExpansion
  ExpandIntegers.cpp
  ExpandMath.cpp
  Exponentials.cpp
  Logarithms.cpp
  Quotients.cpp
  Term.cpp
  Trigonometry.cpp)
