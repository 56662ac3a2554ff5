add_library(hone_base STATIC base/arena.c base/clock.c base/error.c base/spelling.c base/text.c)
target_link_libraries(hone_base PUBLIC m)

add_library(hone_space STATIC space/point_set.c space/space.c)
target_link_libraries(hone_space PUBLIC hone_base PRIVATE PkgConfig::xxhash)

add_subdirectory(search)
