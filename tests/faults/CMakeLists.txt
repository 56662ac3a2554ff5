# It is loaded before a sanitizer's library, so it must not need one.
add_library(fault_shim MODULE shim.c)
target_compile_options(fault_shim PRIVATE -fno-sanitize=all -fno-builtin)
target_link_options(fault_shim PRIVATE -fno-sanitize=all)
target_link_libraries(fault_shim PRIVATE ${CMAKE_DL_LIBS})
hone_pytest(faults . api)
