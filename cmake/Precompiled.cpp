// CMake needs one source to hang the precompiled header on.
