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

add_library(hone_daemon STATIC log.c node.c settings.c wire.c
  http/best.c http/catalog.c http/devices.c http/jobs.c http/listener.c http/response.c
  http/route.c http/server.c http/source.c http/waiters.c
  jobs/fits.c jobs/run.c jobs/scheduler.c
  request/bench_request.c request/fields.c request/problem_grid.c request/selection.c
  request/lookup_query.c request/sequence.c request/suite_request.c
  store/job_store.c store/peak_store.c store/query.c store/store.c store/winner_store.c
  "${CMAKE_CURRENT_BINARY_DIR}/migrations.c"
  winners/lookup.c winners/misses.c winners/succession.c)
target_compile_definitions(hone_daemon PUBLIC HONE_VERSION="${PROJECT_VERSION}")
target_link_libraries(hone_daemon PUBLIC hone_tuner PkgConfig::microhttpd PkgConfig::sodium
                                         PkgConfig::sqlite Threads::Threads)

add_executable(honed main.c)
target_link_libraries(honed PRIVATE hone_daemon)
add_dependencies(honed hone-cuda hone-worker hone_kernels)
install(TARGETS honed DESTINATION bin)
