# Compiles this machine's winner into a program, which then needs neither libhone nor a daemon.
#
#     hone bench gemm --n 128 --budget 5
#     cmake -S . -B build && cmake --build build && build/multiply
#
# After a new tuning, `cmake --build build --target retune` fetches the winner again.
cmake_minimum_required(VERSION 3.16)
project(tuned_source LANGUAGES C)

find_package(hone 0.2 REQUIRED)
find_package(OpenMP REQUIRED)

set(fetch hone::cli source gemm --n 128 --name tuned_gemm --output tuned_gemm.c)
add_custom_command(OUTPUT tuned_gemm.c COMMAND ${fetch} VERBATIM)
add_custom_target(retune COMMAND ${fetch} VERBATIM)

add_library(tuned_gemm STATIC tuned_gemm.c)
target_compile_options(tuned_gemm PRIVATE -O3 -march=native)
target_link_libraries(tuned_gemm PRIVATE OpenMP::OpenMP_C m)

add_executable(multiply main.c)
target_link_libraries(multiply PRIVATE tuned_gemm)
