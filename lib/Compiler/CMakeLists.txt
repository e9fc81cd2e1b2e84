tile_mlir_library(TileCompilerObjects
  Assembler.cpp
  Compiler.cpp
  CrashGuard.cpp
  Emitter.cpp
  Identity.cpp
  Optimizer.cpp
  OptionFlags.cpp
  OptionTable.cpp
  Pipeline.cpp
  Registry.cpp
  Session.cpp
  Translator.cpp)

# MLIR's imported targets would drag in the shared libLLVM, so the archives are
# named by file. The linker takes from them only what is used.
file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
get_property(parts GLOBAL PROPERTY TILE_MLIR_LIBRARIES)

add_library(TileCompiler SHARED)
target_include_directories(TileCompiler PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(TileCompiler PRIVATE ${parts}
  TileMachine
  TileLayout
  TileRuntime
  TileTarget
  -Wl,--start-group ${archives} -Wl,--end-group z zstd)
# The build id is the compiler's identity, in the cache key.
target_link_options(TileCompiler PRIVATE LINKER:--build-id=sha1
  LINKER:--icf=all LINKER:--exclude-libs,ALL LINKER:--no-undefined)
