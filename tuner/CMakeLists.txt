add_library(hone_base STATIC base/arena.c base/clock.c base/digest.c base/error.c base/file.c
  base/json_read.c base/json_write.c base/process.c base/spelling.c base/text.c)
target_link_libraries(hone_base PUBLIC m PkgConfig::cjson
                                PRIVATE PkgConfig::sodium "${UNISTRING_LIBRARY}")

add_library(hone_space STATIC space/expr_eval.c space/expr_parse.c space/point_set.c space/space.c)
target_link_libraries(hone_space PUBLIC hone_base PRIVATE PkgConfig::xxhash)

add_subdirectory(search)

add_library(hone_tuner STATIC
  build/builder.c build/compiler.c build/gate.c build/glue.c
  catalog/catalog.c catalog/config.c catalog/facts.c catalog/kernel.c catalog/kernel_load.c
  catalog/kernel_space.c catalog/launch.c catalog/manifest.c catalog/op.c catalog/problem.c
  catalog/source.c catalog/type.c
  cuda/device.c cuda/fitness.c cuda/report.c cuda/units.c
  device/cgroup.c device/cpu.c device/device.c
  catalog/suite.c measure/fit.c measure/roofline.c tuning/lanes.c
  export/bundle.c export/chooser.c export/cpu_entry.c export/cuda_entry.c export/export.c
  export/formula.c export/heading.c export/isolate.c export/macros.c export/outline.c
  export/symbol.c export/token.c
  measure/playoff.c measure/statistics.c measure/stopping.c
  tuning/compilation.c tuning/device_runner.c tuning/admission.c tuning/field.c tuning/finals.c tuning/gauge.c
  tuning/logbook.c tuning/trial.c tuning/tuning.c tuning/verdict.c
  worker/worker.c)
target_link_libraries(hone_tuner PUBLIC hone_search PRIVATE PkgConfig::hwloc Threads::Threads
                                                    ${CMAKE_DL_LIBS})

# NVIDIA's libraries are loaded at run time, so none of this needs a toolkit.
add_library(hone_nvidia STATIC cuda/driver.c cuda/monitor.c cuda/report.c cuda/symbols.c)
target_link_libraries(hone_nvidia PUBLIC hone_base ${CMAKE_DL_LIBS})

add_executable(hone-cuda cuda/nvrtc.c cuda/survey.c cuda/tool.c cuda/toolkit.c)
target_link_libraries(hone-cuda PRIVATE hone_nvidia)

add_executable(hone-worker worker/buffer.c worker/cpu.c worker/elements.c worker/main.c
  worker/modules.c worker/pool.c worker/run_delay.c worker/workspace.c catalog/type.c
  cuda/backend.c cuda/call.c cuda/context.c cuda/cubins.c cuda/mirror.c cuda/stopwatch.c)
target_link_libraries(hone-worker PRIVATE hone_nvidia OpenMP::OpenMP_C PkgConfig::xxhash
                                          ${CMAKE_DL_LIBS})
# Kernels must not bind to the symbols of libraries that the worker does not even use.
target_link_options(hone-worker PRIVATE LINKER:--as-needed)
set_target_properties(hone-cuda hone-worker PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec/hone")
install(TARGETS hone-cuda hone-worker DESTINATION libexec/hone)
