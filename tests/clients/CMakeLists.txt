# Only for the compiler's warnings: the tests build it against the installed library.
add_library(libhone_probe OBJECT probe.c)
target_link_libraries(libhone_probe PRIVATE libhone)

hone_pytest(clients . api)
