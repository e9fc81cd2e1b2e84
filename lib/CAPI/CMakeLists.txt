# The interface only grows, so the number in these libraries' names stays 1.
function(tile_c_library name)
  cmake_parse_arguments(ARG "" "" "LINKS" ${ARGN})
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
  add_library(${name} SHARED ${ARG_UNPARSED_ARGUMENTS})
  target_include_directories(${name} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${name} PRIVATE ${ARG_LINKS})
  # The runtime's threads and exit handlers outlive a dlclose.
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports}
    LINKER:--no-undefined LINKER:-z,nodelete)
  set_target_properties(${name} PROPERTIES SOVERSION 1 LINK_DEPENDS ${exports})
endfunction()

tile_c_library(TileRuntimeC Arguments.cpp Artifacts.cpp Errors.cpp Gpus.cpp
  LINKS TileRuntime)

tile_c_library(TileCompilerC Builder.cpp Compiler.cpp LINKS TileCompiler)
target_link_libraries(TileCompilerC PUBLIC TileRuntimeC)
