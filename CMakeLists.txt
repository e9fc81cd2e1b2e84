cmake_minimum_required(VERSION 3.25)

# Without Clang 22, configuring goes on far enough to say what to install.
# Under pip, CXX is only the compiler that Python was built with.
if(NOT DEFINED CMAKE_CXX_COMPILER AND (SKBUILD OR NOT DEFINED ENV{CXX}))
  find_program(TILE_CLANG clang-22)
  find_program(TILE_CLANGXX clang++-22)
  if(TILE_CLANG AND TILE_CLANGXX)
    set(CMAKE_C_COMPILER ${TILE_CLANG})
    set(CMAKE_CXX_COMPILER ${TILE_CLANGXX})
  endif()
endif()
project(Tilewright VERSION 0.1.0 LANGUAGES C CXX)

option(TILE_BUILD_TESTS "Build the lit and GoogleTest suites" ON)
option(TILE_BUILD_PYTHON "Build the Python package" ON)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(TileToolchain)
include(TileLibraries)

add_subdirectory(include/tile)
add_subdirectory(lib)
add_subdirectory(tools)
if(TILE_BUILD_PYTHON)
  add_subdirectory(python)
endif()
include(TileInstall)
if(TILE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
