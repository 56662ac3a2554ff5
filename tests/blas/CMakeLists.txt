# Only for the compiler's warnings and the linter: the tests and the benchmark build these.
add_library(blas_test_programs OBJECT slow_blas.c ../bench/workloads/call_cost.c
                                      ../bench/workloads/many_shapes.c ../bench/workloads/particles.c)
target_link_libraries(blas_test_programs PRIVATE OpenMP::OpenMP_C)
target_compile_definitions(blas_test_programs PRIVATE NETLIB="libblas.so.3")
target_compile_options(blas_test_programs PRIVATE -Wno-missing-prototypes)

hone_pytest(blas . api)
