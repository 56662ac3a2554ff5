# The library that `hone run` preloads. The archive is what it links with winners, at run time.
# All of it runs inside other people's programs, so it has no sanitizer and needs only libc.
set_directory_properties(PROPERTIES LINK_OPTIONS "")
add_compile_options(-fno-sanitize=all)
set(folder "${PROJECT_BINARY_DIR}/libexec/hone")

add_library(hone_blas_core STATIC library.c recorder.c symbols.c team.c)
target_compile_definitions(hone_blas_core PRIVATE HONE_VERSION="${PROJECT_VERSION}")
# Joining the fields of a call into wide stores and loads would stall the CPU.
target_compile_options(hone_blas_core PRIVATE -O2 -g0 -ftls-model=initial-exec -fno-tree-vectorize)

add_library(hone_blas MODULE no_winners.c)
target_link_libraries(hone_blas PRIVATE -Wl,--whole-archive hone_blas_core -Wl,--no-whole-archive)
target_link_options(hone_blas PRIVATE LINKER:-z,defs,-z,nodelete)

set_target_properties(hone_blas_core hone_blas PROPERTIES
                      POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden
                      ARCHIVE_OUTPUT_DIRECTORY "${folder}" LIBRARY_OUTPUT_DIRECTORY "${folder}")

add_executable(hone-blas-replay replay.c "${PROJECT_SOURCE_DIR}/tuner/worker/cpu/run_delay.c"
                                "${PROJECT_SOURCE_DIR}/tuner/base/text.c")
target_link_libraries(hone-blas-replay PRIVATE m ${CMAKE_DL_LIBS})
set_target_properties(hone-blas-replay PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${folder}")

install(TARGETS hone_blas_core hone_blas hone-blas-replay DESTINATION libexec/hone)
