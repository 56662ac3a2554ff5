pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# A cmocka program NAME, from NAME.c in the calling folder, linked with the libraries that follow.
function(hone_unit_test name)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE ${ARGN} PkgConfig::cmocka)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 120)
endfunction()

add_subdirectory(search)
add_subdirectory(cuda_emulator)
