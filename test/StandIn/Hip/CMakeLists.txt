add_library(StandInHip SHARED CodeObject.cpp StandInHip.cpp)
target_include_directories(StandInHip PRIVATE ${PROJECT_SOURCE_DIR}/lib/Runtime)
target_link_libraries(StandInHip PRIVATE TileUsesMLIR
  ${LLVM_LIBRARY_DIR}/libLLVMBinaryFormat.a ${LLVM_LIBRARY_DIR}/libLLVMSupport.a
  ${LLVM_LIBRARY_DIR}/libLLVMDemangle.a)
target_link_options(StandInHip PRIVATE
  LINKER:--exclude-libs,ALL LINKER:--no-undefined)
set_target_properties(StandInHip PROPERTIES OUTPUT_NAME amdhip64 SOVERSION 6
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
