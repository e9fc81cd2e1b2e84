include_directories(${PROJECT_SOURCE_DIR}/lib/Runtime)

add_library(StandInDriver SHARED StandInDriver.cpp)
target_include_directories(StandInDriver PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(StandInDriver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# Unlike a RUNPATH, an RPATH wins over a real driver on LD_LIBRARY_PATH.
target_link_options(StandInDriver INTERFACE LINKER:--disable-new-dtags)

tile_unit_test(RuntimeTest
  CacheTest.cpp
  CudaApiTest.cpp
  CudaTest.cpp
  DeviceTest.cpp
  FactsTest.cpp
  LINKS TileRuntime StandInDriver)

find_path(TILE_CUDA_HEADERS cudaTypedefs.h
  HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(TILE_CUDA_HEADERS)
  target_include_directories(RuntimeTest SYSTEM PRIVATE ${TILE_CUDA_HEADERS})
endif()
