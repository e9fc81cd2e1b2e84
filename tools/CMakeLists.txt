foreach(tool tile-opt tile-run tile-translate)
  add_executable(${tool} ${tool}.cpp)
  target_link_libraries(${tool} PRIVATE TileCompiler)
endforeach()
