# Programs find it through LD_LIBRARY_PATH, or by linking to it.
add_library(StandInDriver SHARED Image.cpp Report.cpp StandInDriver.cpp)
target_include_directories(StandInDriver PUBLIC .
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/lib/Runtime)
set_target_properties(StandInDriver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# Unlike a RUNPATH, an RPATH wins over a real driver on LD_LIBRARY_PATH.
target_link_options(StandInDriver INTERFACE LINKER:--disable-new-dtags)
