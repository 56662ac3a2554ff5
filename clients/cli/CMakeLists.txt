file(GLOB sources CONFIGURE_DEPENDS *.c run/*.c tune/*.c)
add_executable(hone ${sources} "${PROJECT_SOURCE_DIR}/tuner/measure/statistics.c")
target_compile_definitions(hone PRIVATE HONE_VERSION="${PROJECT_VERSION}")
target_link_libraries(hone PRIVATE hone_base libhone_static PkgConfig::curl PkgConfig::xxhash
                                   "${UNISTRING_LIBRARY}")
add_dependencies(hone honed hone_blas hone-blas-replay)
set_target_properties(hone PROPERTIES EXPORT_NAME cli)
install(TARGETS hone EXPORT hone DESTINATION bin)

# The test kernels of hone doctor go beside the daemon's data, and are installed with it.
add_custom_target(hone_doctor_data ALL
  COMMAND "${CMAKE_COMMAND}" -E copy_directory kernels/doctor
          "${PROJECT_BINARY_DIR}/share/hone/doctor"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" VERBATIM)
add_dependencies(hone_doctor_data hone_data)
add_dependencies(hone hone_doctor_data)

# The program writes its own man page and completion script, from its table of commands.
set(manual "${PROJECT_BINARY_DIR}/share/man/man1")
set(completions "${PROJECT_BINARY_DIR}/share/bash-completion/completions")
add_custom_command(TARGET hone POST_BUILD
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${manual}" "${completions}"
  COMMAND hone help --man > "${manual}/hone.1"
  COMMAND hone completion bash > "${completions}/hone"
  VERBATIM)
install(FILES "${manual}/hone.1" DESTINATION share/man/man1)
install(FILES "${completions}/hone" DESTINATION share/bash-completion/completions)
