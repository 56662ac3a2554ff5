add_library(hone_base STATIC base/arena.c base/clock.c base/digest.c base/error.c base/file.c
  base/json_read.c base/json_write.c base/process.c base/spelling.c base/text.c)
target_link_libraries(hone_base PUBLIC m PkgConfig::cjson
                                PRIVATE PkgConfig::sodium "${UNISTRING_LIBRARY}")

add_library(hone_space STATIC space/expr_eval.c space/expr_parse.c space/point_set.c space/space.c)
target_link_libraries(hone_space PUBLIC hone_base PRIVATE PkgConfig::xxhash)

add_subdirectory(search)

add_library(hone_tuner STATIC
  build/builder.c build/compiler.c build/glue.c
  catalog/catalog.c catalog/config.c catalog/facts.c catalog/kernel.c catalog/kernel_load.c
  catalog/kernel_space.c catalog/manifest.c catalog/op.c catalog/problem.c catalog/source.c
  catalog/type.c
  device/cgroup.c device/cpu.c device/device.c
  measure/playoff.c measure/statistics.c measure/stopping.c
  tuning/device_runner.c tuning/field.c tuning/finals.c tuning/gauge.c
  tuning/logbook.c tuning/trial.c
  tuning/tuning.c tuning/verdict.c
  worker/worker.c)
target_link_libraries(hone_tuner PUBLIC hone_search PRIVATE PkgConfig::hwloc)

add_executable(hone-worker worker/buffer.c worker/cpu.c worker/elements.c worker/main.c
  worker/modules.c worker/pool.c worker/run_delay.c worker/workspace.c catalog/type.c)
target_link_libraries(hone-worker PRIVATE hone_base OpenMP::OpenMP_C PkgConfig::xxhash
                                          ${CMAKE_DL_LIBS})
# Kernels must not bind to the symbols of libraries that the worker does not even use.
target_link_options(hone-worker PRIVATE LINKER:--as-needed)
set_target_properties(hone-worker PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec/hone")
install(TARGETS hone-worker DESTINATION libexec/hone)
