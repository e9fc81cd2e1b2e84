# The sources that an untrusted file reaches, compiled again under sanitizers.
# Only the test asks for that, so an ordinary build does not wait for it.
get_target_property(sources TileArtifact SOURCES)
list(TRANSFORM sources PREPEND Artifact/)
list(APPEND sources Runtime/Device.cpp Runtime/Evaluation.cpp Runtime/Facts.cpp)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/lib/)

add_executable(ArtifactFuzzer EXCLUDE_FROM_ALL ArtifactFuzzer.cpp ${sources})
target_include_directories(ArtifactFuzzer PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(ArtifactFuzzer PRIVATE _GLIBCXX_ASSERTIONS)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(ArtifactFuzzer PRIVATE ${sanitizers} -gline-tables-only)
target_link_options(ArtifactFuzzer PRIVATE ${sanitizers})
set_target_properties(ArtifactFuzzer PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# Coverage of a hash guides nothing, and would take most of the time.
set_source_files_properties(${PROJECT_SOURCE_DIR}/lib/Artifact/Sha256.cpp
  PROPERTIES COMPILE_OPTIONS -fno-sanitize=fuzzer)

add_test(NAME ArtifactFuzzer COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run
  ${PROJECT_BINARY_DIR} -seed=1 -runs=20000)
