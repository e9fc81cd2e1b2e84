add_subdirectory(Target)

add_subdirectory(Dialect/Tile/IR)
add_subdirectory(Analysis)
add_subdirectory(Dialect/Tile/Transforms)

add_subdirectory(Dialect/PTX/IR)

# Last: it links everything above into one library.
add_subdirectory(Compiler)
