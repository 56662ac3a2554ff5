# Stand-ins for NVIDIA's libraries, compiled against the toolkit's own headers. Never installed.
find_path(HONE_EMULATOR_TOOLKIT_INCLUDE cublasLt.h
          HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES include)
if(NOT HONE_EMULATOR_TOOLKIT_INCLUDE)
  message(STATUS "No CUDA toolkit: the CUDA emulator is left out")
  return()
endif()

# They change stacks and supply sanitizer hooks of their own, so they are not instrumented.
foreach(property COMPILE_OPTIONS LINK_OPTIONS)
  get_directory_property(options ${property})
  list(FILTER options EXCLUDE REGEX "sanitize")
  set_directory_properties(PROPERTIES ${property} "${options}")
endforeach()
include_directories(SYSTEM "${HONE_EMULATOR_TOOLKIT_INCLUDE}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/lib")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/lib")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
add_custom_target(cuda_emulator)

# The library FILE, whose symbols carry its name as their version, as NVIDIA's do.
function(hone_stand_in target file)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file})
  target_link_options(${target} PRIVATE LINKER:--default-symver,-Bsymbolic,-z,defs)
  add_dependencies(cuda_emulator ${target})
endfunction()

hone_stand_in(emulator_driver libcuda.so.1
  driver/context.c driver/device.c driver/launch.c driver/memory.c driver/module.c driver/stream.c
  driver/tensor_map.c machine/tensor_copy.c
  machine/async_copy.c machine/machine.c machine/matrix.c machine/narrow.c machine/ptx.c
  machine/shared.c machine/warp.c)
target_compile_options(emulator_driver PRIVATE -O2 -fno-semantic-interposition)
target_link_libraries(emulator_driver PRIVATE m ${CMAKE_DL_LIBS})

add_library(emulator_hooks STATIC compiler/hooks.c)
set_target_properties(emulator_hooks PROPERTIES POSITION_INDEPENDENT_CODE ON
                                                C_VISIBILITY_PRESET hidden)
file(GLOB headers RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS include/*)
foreach(header ${headers})
  configure_file(${header} lib/${header} COPYONLY)
endforeach()

foreach(version 12040 13000)
  math(EXPR major "${version} / 1000")
  hone_stand_in(emulator_nvrtc${major} libnvrtc.so.${major}
    compiler/compile.c compiler/nvrtc.c compiler/rewrite.c)
  target_compile_definitions(emulator_nvrtc${major} PRIVATE NVRTC_VERSION=${version})
  target_link_libraries(emulator_nvrtc${major} PRIVATE ${CMAKE_DL_LIBS})
  add_dependencies(emulator_nvrtc${major} emulator_hooks emulator_driver)
endforeach()

hone_stand_in(emulator_nvml libnvidia-ml.so.1 libraries/nvml.c)
target_link_libraries(emulator_nvml PRIVATE emulator_driver)

file(STRINGS "${HONE_EMULATOR_TOOLKIT_INCLUDE}/cuda_runtime_api.h" major REGEX "define CUDART_VERSION ")
string(REGEX MATCH "[0-9][0-9]" major "${major}")
hone_stand_in(emulator_cudart libcudart.so.${major} libraries/cudart.c)
target_link_libraries(emulator_cudart PRIVATE emulator_driver)

# A kernel that calls cuBLAS is linked against the toolkit's, so these take its major version.
file(STRINGS "${HONE_EMULATOR_TOOLKIT_INCLUDE}/cublas_api.h" major REGEX "define CUBLAS_VER_MAJOR")
string(REGEX MATCH "[0-9]+" major "${major}")
hone_stand_in(emulator_cublas libcublas.so.${major} libraries/cublas.c libraries/product.c)
hone_stand_in(emulator_cublaslt libcublasLt.so.${major} libraries/cublaslt.c libraries/product.c)
target_link_libraries(emulator_cublas PRIVATE emulator_driver ${CMAKE_DL_LIBS})
target_link_libraries(emulator_cublaslt PRIVATE emulator_driver ${CMAKE_DL_LIBS})
