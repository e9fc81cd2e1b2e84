# The two kinds of library, and TableGen.

# A static library that cannot see LLVM's headers.
function(tile_plain_library name)
  cmake_parse_arguments(ARG "" "" "LINKS" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  target_include_directories(${name} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${name} PUBLIC ${ARG_LINKS})
endfunction()

add_custom_target(TileGenerated)

add_library(TileUsesMLIR INTERFACE)
target_include_directories(TileUsesMLIR INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(TileUsesMLIR SYSTEM INTERFACE
  ${PROJECT_BINARY_DIR}/include ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})

foreach(stem Precompiled PrecompiledGPU)
  add_library(Tile${stem} OBJECT ${PROJECT_SOURCE_DIR}/cmake/Precompiled.cpp)
  target_link_libraries(Tile${stem} PRIVATE TileUsesMLIR)
  target_precompile_headers(Tile${stem} PRIVATE
    ${PROJECT_SOURCE_DIR}/cmake/${stem}.h)
  add_dependencies(Tile${stem} TileGenerated)
endforeach()

# A part of libTileCompiler, the one library that holds MLIR and LLVM.
function(tile_mlir_library name)
  add_library(${name} OBJECT ${ARGN})
  target_link_libraries(${name} PRIVATE TileUsesMLIR)
  if(CMAKE_CURRENT_SOURCE_DIR MATCHES "/lib/(Analysis|Frontend|Interpreter|Dialect/Tile/[^/]*)$")
    target_precompile_headers(${name} REUSE_FROM TilePrecompiled)
  else()
    target_precompile_headers(${name} REUSE_FROM TilePrecompiledGPU)
  endif()
  add_dependencies(${name} TileGenerated)
  set_property(GLOBAL APPEND PROPERTY TILE_MLIR_LIBRARIES ${name})
endfunction()

# Generates `output`, in the build tree's twin of this directory, from `source`.
function(tile_tablegen source output)
  set(path ${CMAKE_CURRENT_BINARY_DIR}/${output})
  add_custom_command(OUTPUT ${path}
    COMMAND mlir-tblgen ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
      -I${PROJECT_SOURCE_DIR}/include "-I$<JOIN:${MLIR_INCLUDE_DIRS},;-I>"
      --write-if-changed -o ${path} -d ${path}.d
    DEPENDS ${source} DEPFILE ${path}.d COMMAND_EXPAND_LISTS)
  get_filename_component(directory ${path} DIRECTORY)
  file(MAKE_DIRECTORY ${directory})
  string(MAKE_C_IDENTIFIER "Generate ${output}" target)
  add_custom_target(${target} DEPENDS ${path})
  add_dependencies(TileGenerated ${target})
endfunction()

# Generates `stem`.h.inc and `stem`.cpp.inc with -gen-`what`-decls and -defs.
function(tile_tablegen_pair source stem what)
  tile_tablegen(${source} ${stem}.h.inc -gen-${what}-decls ${ARGN})
  tile_tablegen(${source} ${stem}.cpp.inc -gen-${what}-defs ${ARGN})
endfunction()
