# honed(8) and the commented settings file are made from the table of settings.
add_executable(hone-describe manual/describe.c "${PROJECT_SOURCE_DIR}/daemon/core/settings_table.c")
set_target_properties(hone-describe PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
function(hone_describe name format destination)
  configure_file(manual/${name}.in ${name}.in @ONLY)
  add_custom_command(OUTPUT ${name} COMMAND hone-describe ${format} < ${name}.in > ${name}
                     DEPENDS hone-describe "${CMAKE_CURRENT_BINARY_DIR}/${name}.in" VERBATIM)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${name}" DESTINATION ${destination})
endfunction()
hone_describe(honed.8 roff share/man/man8)
hone_describe(honed.conf conf share/doc/hone/examples)
add_custom_target(hone_manual ALL DEPENDS honed.8 honed.conf)

install(FILES systemd/honed.service DESTINATION lib/systemd/system)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs" DESTINATION share/doc/hone)
install(FILES "${PROJECT_SOURCE_DIR}/README.md" DESTINATION share/doc/hone)

add_subdirectory(slurm)
include(debian/package.cmake)
