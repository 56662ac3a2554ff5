file(GLOB base_sources CONFIGURE_DEPENDS base/*.c)
add_library(hone_base STATIC ${base_sources})
target_link_libraries(hone_base PUBLIC m PkgConfig::cjson
                                PRIVATE PkgConfig::sodium "${UNISTRING_LIBRARY}")

file(GLOB space_sources CONFIGURE_DEPENDS space/*.c)
add_library(hone_space STATIC ${space_sources})
target_link_libraries(hone_space PUBLIC hone_base PRIVATE PkgConfig::xxhash)

add_subdirectory(search)
add_subdirectory(export/support)

# NVIDIA's libraries are loaded at run time, so none of this needs a toolkit.
file(GLOB nvidia_sources CONFIGURE_DEPENDS nvidia/*.c)
add_library(hone_nvidia STATIC ${nvidia_sources})
target_link_libraries(hone_nvidia PUBLIC hone_base ${CMAKE_DL_LIBS})

file(GLOB tuner_sources CONFIGURE_DEPENDS build/*.c catalog/*.c confine/*.c device/*.c export/*.c export/isolate/*.c
                                          measure/*.c playoff/*.c runner/*.c span/*.c toolchain/*.c tuning/*.c)
add_library(hone_tuner STATIC ${tuner_sources})
target_link_libraries(hone_tuner PUBLIC hone_search
  PRIVATE hone_export_support hone_nvidia PkgConfig::hwloc PkgConfig::seccomp PkgConfig::xxhash
          Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB cuda_tool_sources CONFIGURE_DEPENDS cuda_tool/*.c)
add_executable(hone-cuda ${cuda_tool_sources})
target_link_libraries(hone-cuda PRIVATE hone_nvidia)

file(GLOB_RECURSE worker_sources CONFIGURE_DEPENDS worker/*.c)
add_executable(hone-worker ${worker_sources} catalog/draw.c catalog/layout.c catalog/npy.c catalog/type.c
                           measure/statistics.c)
target_link_libraries(hone-worker PRIVATE hone_nvidia OpenMP::OpenMP_C PkgConfig::xxhash
                                          ${CMAKE_DL_LIBS})
# Kernels must not bind to the symbols of libraries that the worker does not even use.
target_link_options(hone-worker PRIVATE LINKER:--as-needed)
set_target_properties(hone-cuda hone-worker PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec/hone")
install(TARGETS hone-cuda hone-worker DESTINATION libexec/hone)
