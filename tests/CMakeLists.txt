# A cmocka program NAME, from NAME.c in the calling folder, linked with the libraries that follow.
function(hone_unit_test name)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE ${ARGN} PkgConfig::cmocka)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 120)
endfunction()

# The system's own Python comes first, as it is the one that has the packaged pytest.
find_program(HONE_PYTHON python3 HINTS /usr/bin)

# A pytest file or folder as a test with these labels. It finds the programs through HONE_BUILD.
function(hone_pytest name path labels)
  add_test(NAME ${name} COMMAND "${HONE_PYTHON}" -m pytest -q -rs "${path}"
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES LABELS "${labels}" TIMEOUT 900
                       ENVIRONMENT "HONE_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
endfunction()

hone_pytest(test_replay search/test_replay.py unit)
hone_pytest(api api api)
hone_pytest(ops ops kernels)
set_tests_properties(api ops PROPERTIES COST 100) # the longest start first

file(GLOB folder_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS folder_lists)
  get_filename_component(folder "${list}" DIRECTORY)
  add_subdirectory("${folder}")
endforeach()
