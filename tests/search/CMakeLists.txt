add_library(hone_recording STATIC recording.c)
target_link_libraries(hone_recording PUBLIC hone_search)

add_executable(hone-replay replay.c)
target_link_libraries(hone-replay PRIVATE hone_recording)

# For tests/bench/search.
add_executable(search-score score.c)
target_link_libraries(search-score PRIVATE hone_recording)
add_executable(search-pace pace.c)
target_link_libraries(search-pace PRIVATE hone_search)
set_target_properties(search-score search-pace
                      PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

add_library(hone_search_rig STATIC rig.c)
target_link_libraries(hone_search_rig PUBLIC hone_search PkgConfig::cmocka)
hone_unit_test(test_strategies hone_search_rig)
hone_unit_test(test_model hone_search_rig)
hone_unit_test(test_allowance hone_search_rig)
