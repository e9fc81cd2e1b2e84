# A project of its own, which needs only the installed package:
#
#   cmake -S examples/embedding -B embedding -DCMAKE_PREFIX_PATH=<prefix>
#   cmake --build embedding
#   embedding/compile examples/embedding/axpy.mlir axpy.tile
#   embedding/launch axpy.tile
cmake_minimum_required(VERSION 3.20)
project(Embedding LANGUAGES C CXX)

find_package(Tile REQUIRED COMPONENTS Runtime OPTIONAL_COMPONENTS Compiler MLIR)

add_executable(launch launch.c)
target_link_libraries(launch PRIVATE Tile::RuntimeC)

if(Tile_Compiler_FOUND)
  add_executable(compile compile.cpp)
  target_link_libraries(compile PRIVATE Tile::Compiler Tile::Runtime)
endif()

if(Tile_MLIR_FOUND)
  add_executable(my-opt my-opt.cpp)
  target_link_libraries(my-opt PRIVATE Tile::MLIR)
endif()
