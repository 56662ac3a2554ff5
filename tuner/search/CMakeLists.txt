add_library(hone_search STATIC search.c strategy.c sweep.c)
target_link_libraries(hone_search PUBLIC hone_space)
