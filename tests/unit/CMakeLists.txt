add_compile_definitions(TEST_KERNELS="${PROJECT_SOURCE_DIR}/tests/kernels/twice")
foreach(name catalog cgroup constraints defaults expr fit flags json memory_cache playoff space statistics steal stopping tuning)
  hone_unit_test(test_${name} hone_tuner)
endforeach()

target_compile_definitions(test_defaults PRIVATE SOURCE_ROOT="${PROJECT_SOURCE_DIR}")
hone_unit_test(test_shape_tree hone_daemon)
hone_unit_test(test_check_verdict hone_base)
target_sources(test_check_verdict PRIVATE "${PROJECT_SOURCE_DIR}/clients/cli/check_verdict.c")
