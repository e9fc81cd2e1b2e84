set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_library(ArtifactHarness OBJECT ArtifactFuzzer.cpp)
target_include_directories(ArtifactHarness PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(ArtifactHarness PUBLIC _GLIBCXX_ASSERTIONS)
target_compile_options(ArtifactHarness PUBLIC ${sanitizers} -gline-tables-only)

# The sources that an untrusted file reaches, compiled again under sanitizers.
# Only the test asks for that, so an ordinary build does not wait for it.
get_target_property(sources TileArtifact SOURCES)
list(TRANSFORM sources PREPEND Artifact/)
list(APPEND sources Runtime/Device.cpp Runtime/Evaluation.cpp Runtime/Facts.cpp)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/lib/)

add_executable(ArtifactFuzzer EXCLUDE_FROM_ALL ${sources})
target_link_libraries(ArtifactFuzzer PRIVATE ArtifactHarness)
target_link_options(ArtifactFuzzer PRIVATE ${sanitizers})
# clang-tidy sees these sources through their own libraries.
set_target_properties(ArtifactFuzzer PROPERTIES EXPORT_COMPILE_COMMANDS OFF
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# Coverage of a hash guides nothing, and would take most of the time.
set_source_files_properties(${PROJECT_SOURCE_DIR}/lib/Artifact/Sha256.cpp
  PROPERTIES COMPILE_OPTIONS -fno-sanitize=fuzzer)

add_test(NAME ArtifactFuzzer COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run
  ${PROJECT_BINARY_DIR} -seed=1 -runs=20000)
