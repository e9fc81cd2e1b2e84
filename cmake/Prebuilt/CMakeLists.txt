# Stands in for the project when a wheel is made of a finished build. Only the
# Python modules are compiled, so one build serves every version of Python.
cmake_minimum_required(VERSION 3.25)

set(TILE_BUILD "" CACHE PATH "A finished build")
load_cache(${TILE_BUILD} READ_WITH_PREFIX "" Tilewright_SOURCE_DIR MLIR_DIR)
include(${TILE_BUILD}/PrebuiltCompiler.cmake)
project(TilewrightPrebuilt LANGUAGES C CXX)

include(${Tilewright_SOURCE_DIR}/cmake/TileToolchain.cmake)
include(${TILE_BUILD}/PrebuiltTargets.cmake)
# The commands are then those of the build, which ccache may know.
set_target_properties(TileArtifact TileCompiler TileRuntime TileTarget
  PROPERTIES SYSTEM OFF)
add_subdirectory(${Tilewright_SOURCE_DIR}/python python)
install(SCRIPT ${TILE_BUILD}/cmake_install.cmake COMPONENT Wheel)
