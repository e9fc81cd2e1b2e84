# What `cmake --install` puts where. Every path in it is relative, so the prefix
# can be moved. docs/guide/embedding.md lists the components and their targets.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Tile)
set(headers ${PROJECT_SOURCE_DIR}/include)

# Exports each target `TileX` as `Tile::X`, and each tool by its own name.
function(tile_install_targets component)
  foreach(target ${ARGN})
    string(REGEX REPLACE "^Tile" "" name ${target})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  endforeach()
  install(TARGETS ${ARGN} EXPORT Tile${component}Targets
    RUNTIME COMPONENT ${component}
    LIBRARY COMPONENT ${component}
    ARCHIVE COMPONENT ${component}
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT Tile${component}Targets NAMESPACE Tile::
    DESTINATION ${package} COMPONENT ${component})
endfunction()

# Takes files and directories, as `#include` spells them.
function(tile_install_headers component)
  foreach(path ${ARGN})
    get_filename_component(parent ${path} DIRECTORY)
    set(kind FILES)
    if(IS_DIRECTORY ${headers}/${path})
      set(kind DIRECTORY)
    endif()
    install(${kind} ${headers}/${path}
      DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/${parent} COMPONENT ${component})
  endforeach()
endfunction()

target_compile_features(TileRuntime INTERFACE cxx_std_20)
tile_install_targets(Runtime TileRuntimeC TileRuntime TileArtifact TileTarget)
tile_install_headers(Runtime
  tile-c/Runtime.h tile/Artifact tile/Runtime tile/Support tile/Target)

target_compile_features(TileCompiler INTERFACE cxx_std_20)
set(tools tile-opt tile-run tile-translate)
file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
# A wheel has `lib` beside `bin`, whatever the system's custom.
set_target_properties(${tools} PROPERTIES
  INSTALL_RPATH "$ORIGIN/${libraries};$ORIGIN/../lib")
set_target_properties(TileCompilerC PROPERTIES INSTALL_RPATH "$ORIGIN")
tile_install_targets(Compiler TileCompilerC TileCompiler ${tools})
tile_install_headers(Compiler
  tile-c/Compiler.h tile/Compiler/Compiler.h tile/Compiler/OptionTable.h
  tile/Compiler/Options.h tile/Frontend tile/Interpreter/Interpreter.h
  tile/Interpreter/Twins.h tile/Simulator)

# libTileCompiler hides its MLIR. These are the same objects, for someone else's.
get_property(parts GLOBAL PROPERTY TILE_MLIR_LIBRARIES)
list(APPEND parts TileLayout TileMachine)
list(TRANSFORM parts REPLACE ".+" "$<TARGET_OBJECTS:\\0>")
add_library(TileMLIR STATIC ${parts})
target_link_libraries(TileMLIR INTERFACE TileRuntime)
tile_install_targets(MLIR TileMLIR)
install(DIRECTORY ${headers}/tile ${PROJECT_BINARY_DIR}/include/tile
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT MLIR
  FILES_MATCHING PATTERN *.h PATTERN *.td PATTERN *.h.inc PATTERN CMakeFiles EXCLUDE)

configure_file(cmake/TileConfig.cmake.in package/TileConfig.cmake @ONLY)
write_basic_package_version_file(package/TileConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package}
  COMPONENT Runtime)

# With WheelModules, of python/CMakeLists.txt, this is what a wheel holds.
install(TARGETS TileCompiler
  DESTINATION tilewright/lib COMPONENT Wheel EXCLUDE_FROM_ALL)
install(TARGETS ${tools}
  DESTINATION tilewright/bin COMPONENT Wheel EXCLUDE_FROM_ALL)

# What cmake/Prebuilt needs to compile those modules against this build.
export(TARGETS TileArtifact TileCompiler TileRuntime TileTarget
  NAMESPACE Tile FILE PrebuiltTargets.cmake)
file(CONFIGURE OUTPUT PrebuiltCompiler.cmake @ONLY CONTENT [[
set(CMAKE_TOOLCHAIN_FILE "@CMAKE_TOOLCHAIN_FILE@")
set(CMAKE_C_COMPILER "@CMAKE_C_COMPILER@")
set(CMAKE_CXX_COMPILER "@CMAKE_CXX_COMPILER@")
]])
