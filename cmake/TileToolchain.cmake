# Finds MLIR and sets the flags that every target shares.

find_package(MLIR QUIET CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT MLIR_FOUND OR NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "Tilewright needs MLIR 22. On Debian: apt install "
    "libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools clang-22 lld-22 "
    "libzstd-dev. Elsewhere, set MLIR_DIR, or run utils/wheel in a checkout, "
    "which takes MLIR from conda-forge, and install the wheel that it makes.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Assertions stay on in every build type: MLIR's packages have theirs off.
# -O1 halves the build time, and the time to compile a kernel is spent in LLVM.
set(CMAKE_CXX_FLAGS_RELEASE "-O1")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
add_compile_options(-Wall -Wextra -Wno-unused-parameter
  -Wno-missing-field-initializers -ffunction-sections -fdata-sections
  -fvisibility=hidden -fvisibility-inlines-hidden)
add_link_options(-fuse-ld=lld -pthread LINKER:--gc-sections)
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  # A timestamp would make each precompiled header differ, and ccache miss.
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
endif()

find_program(TILE_CCACHE ccache)
if(TILE_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env
    CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
    CCACHE_DEPEND=1 ${TILE_CCACHE})
endif()
