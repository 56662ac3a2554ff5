add_compile_definitions(TEST_KERNELS="${PROJECT_SOURCE_DIR}/tests/kernels/twice")
foreach(name catalog cgroup expr fit flags json playoff space statistics stopping tuning)
  hone_unit_test(test_${name} hone_tuner)
endforeach()
