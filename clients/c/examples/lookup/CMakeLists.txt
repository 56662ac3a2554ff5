cmake_minimum_required(VERSION 3.16)
project(lookup LANGUAGES C)

find_package(hone 0.2 REQUIRED)
add_executable(lookup lookup.c)
target_link_libraries(lookup PRIVATE hone::hone) # or hone::static
