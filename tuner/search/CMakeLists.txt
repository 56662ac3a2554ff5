file(GLOB search_sources CONFIGURE_DEPENDS *.c)
add_library(hone_search STATIC ${search_sources})
target_link_libraries(hone_search PUBLIC hone_space)
target_compile_options(hone_search PRIVATE -fno-math-errno)
