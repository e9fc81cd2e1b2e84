# The toolchain that utils/toolchain.sh takes from conda-forge. It compiles
# against glibc 2.28, so what it builds runs on any Linux since 2018.

get_filename_component(prefix ${CMAKE_CURRENT_LIST_DIR}/../.toolchain ABSOLUTE)
set(CMAKE_C_COMPILER ${prefix}/bin/clang-22)
set(CMAKE_CXX_COMPILER ${prefix}/bin/clang++-22)
list(PREPEND CMAKE_PREFIX_PATH ${prefix})

# Its libstdc++ is newer than the system's, which Python may have loaded by the
# time it loads a library of ours. So each library holds a private copy.
foreach(kind SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT
    "-static-libstdc++ -Wl,--exclude-libs,libstdc++.a")
endforeach()

# Programs take their libraries from it, until they are installed.
set(CMAKE_BUILD_RPATH ${prefix}/lib)
set(CMAKE_EXE_LINKER_FLAGS_INIT -Wl,-rpath-link,${prefix}/lib)
