file(GLOB base_sources CONFIGURE_DEPENDS base/*.c)
add_library(hone_base STATIC ${base_sources})
target_link_libraries(hone_base PUBLIC m PkgConfig::cjson
                                PRIVATE PkgConfig::sodium "${UNISTRING_LIBRARY}")

file(GLOB space_sources CONFIGURE_DEPENDS space/*.c)
add_library(hone_space STATIC ${space_sources})
target_link_libraries(hone_space PUBLIC hone_base PRIVATE PkgConfig::xxhash)

add_subdirectory(search)
add_subdirectory(export/support)

file(GLOB tuner_sources CONFIGURE_DEPENDS build/*.c catalog/*.c confine/*.c device/*.c export/*.c
                                          measure/*.c tuning/*.c)
add_library(hone_tuner STATIC ${tuner_sources} cuda/device.c cuda/fitness.c cuda/report.c
                              cuda/units.c worker/worker.c)
target_link_libraries(hone_tuner PUBLIC hone_search
  PRIVATE hone_export_support PkgConfig::hwloc PkgConfig::seccomp PkgConfig::xxhash
          Threads::Threads ${CMAKE_DL_LIBS})

# NVIDIA's libraries are loaded at run time, so none of this needs a toolkit.
add_library(hone_nvidia STATIC cuda/driver.c cuda/monitor.c cuda/report.c cuda/symbols.c)
target_link_libraries(hone_nvidia PUBLIC hone_base ${CMAKE_DL_LIBS})

add_executable(hone-cuda cuda/nvrtc.c cuda/survey.c cuda/tool.c cuda/toolkit.c)
target_link_libraries(hone-cuda PRIVATE hone_nvidia)

file(GLOB worker_sources CONFIGURE_DEPENDS worker/*.c)
list(FILTER worker_sources EXCLUDE REGEX "/worker\\.c$") # That is the daemon's end.
add_executable(hone-worker ${worker_sources} catalog/draw.c catalog/type.c
  cuda/backend.c cuda/call.c cuda/context.c cuda/cubins.c cuda/memory.c cuda/mirror.c
  cuda/stopwatch.c cuda/support.c measure/statistics.c)
target_link_libraries(hone-worker PRIVATE hone_nvidia OpenMP::OpenMP_C PkgConfig::xxhash
                                          ${CMAKE_DL_LIBS})
# Kernels must not bind to the symbols of libraries that the worker does not even use.
target_link_options(hone-worker PRIVATE LINKER:--as-needed)
set_target_properties(hone-cuda hone-worker PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec/hone")
install(TARGETS hone-cuda hone-worker DESTINATION libexec/hone)
