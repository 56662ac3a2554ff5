# The migrations are compiled in, so that a honed always has the ones that its code expects.
file(GLOB migration_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/schema/sql/*.sql")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${migration_files})
list(LENGTH migration_files migration_count)
foreach(file IN LISTS migration_files)
  file(READ "${file}" bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND migration_texts "    \"${bytes}\",\n")
endforeach()
configure_file(store/migrations.c.in migrations.c @ONLY)

file(GLOB_RECURSE daemon_sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM daemon_sources "${CMAKE_CURRENT_SOURCE_DIR}/main.c")
add_library(hone_daemon STATIC ${daemon_sources} "${CMAKE_CURRENT_BINARY_DIR}/migrations.c"
                               $<TARGET_OBJECTS:hone_http>)
target_compile_definitions(hone_daemon PUBLIC HONE_VERSION="${PROJECT_VERSION}")
target_link_libraries(hone_daemon PUBLIC hone_tuner PkgConfig::curl PkgConfig::microhttpd
                                         PkgConfig::sodium PkgConfig::sqlite PkgConfig::systemd
                                         PkgConfig::xxhash Threads::Threads)

add_executable(honed main.c)
target_link_libraries(honed PRIVATE hone_daemon)
add_dependencies(honed hone-cuda hone-worker hone_data)
install(TARGETS honed DESTINATION bin)
