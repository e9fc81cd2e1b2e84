# Stands in for the project when a wheel is made of what is built already.
cmake_minimum_required(VERSION 3.25)
project(TilewrightPrebuilt LANGUAGES NONE)

set(TILE_BUILD "" CACHE PATH "A finished build, for the same Python")
install(SCRIPT ${TILE_BUILD}/cmake_install.cmake COMPONENT Wheel)
