cmake_minimum_required(VERSION 3.22)
project(hone VERSION 0.1.0 LANGUAGES C)

option(HONE_WERROR "Treat compiler warnings as errors" OFF)
set(HONE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
include(CTest)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    $<$<BOOL:${HONE_WERROR}>:-Werror>)
if(HONE_SANITIZE)
  add_compile_options(-fsanitize=${HONE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${HONE_SANITIZE})
endif()
include_directories("${PROJECT_SOURCE_DIR}")

# The build tree is laid out like an installed one: honed finds its files relative to itself.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED)
find_library(UNISTRING_LIBRARY unistring REQUIRED)
pkg_check_modules(cjson REQUIRED IMPORTED_TARGET libcjson)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.71)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3>=3.35)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash>=0.8)

# Kernels are data: the daemon compiles them on demand.
set(kernel_copy "${PROJECT_BINARY_DIR}/share/hone/kernels")
add_custom_target(hone_kernels ALL
  COMMAND "${CMAKE_COMMAND}" -E rm -rf "${kernel_copy}"
  COMMAND "${CMAKE_COMMAND}" -E copy_directory "${PROJECT_SOURCE_DIR}/kernels" "${kernel_copy}"
  VERBATIM)
install(DIRECTORY kernels DESTINATION share/hone PATTERN compile_flags.txt EXCLUDE)

add_subdirectory(tuner)
add_subdirectory(daemon)
pkg_check_modules(cmocka IMPORTED_TARGET cmocka)
if(BUILD_TESTING AND cmocka_FOUND)
  add_subdirectory(tests)
endif()
