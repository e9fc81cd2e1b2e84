configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  add_subdirectory(ArtifactFuzzer)
endif()
add_subdirectory(StandIn)
add_subdirectory(StandIn/Hip)
add_subdirectory(unit)
