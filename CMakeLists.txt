cmake_minimum_required(VERSION 3.22)
project(hone VERSION 0.2.0 LANGUAGES C)

option(HONE_WERROR "Treat compiler warnings as errors" OFF)
set(HONE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
include(CTest)

# The worker must have the OpenMP runtime of the kernels, which GCC builds. The fuzzers run no kernel.
if(NOT CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT HONE_SANITIZE MATCHES fuzzer)
  message(FATAL_ERROR "hone is built with GCC, not ${CMAKE_C_COMPILER_ID}: configure a new folder with CC=gcc")
endif()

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
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl>=7.68)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.71)
pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp>=2.5)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3>=3.34)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash>=0.8)

# What honed reads at run time: kernels, which it compiles on demand, the dashboard and the schemas.
set(data "${PROJECT_BINARY_DIR}/share/hone")
find_file(HONE_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js DOC "Chart.js 3, for the dashboard")
if(HONE_CHART_JS)
  get_filename_component(chart_js "${HONE_CHART_JS}" REALPATH)
  set(copy_chart_js COMMAND "${CMAKE_COMMAND}" -E copy "${chart_js}" "${data}/web/chart.min.js")
else()
  message(STATUS "Chart.js 3 was not found, so the dashboard will have no charts: -DHONE_CHART_JS=FILE names it")
endif()
add_custom_target(hone_data ALL
  COMMAND "${CMAKE_COMMAND}" -E rm -rf "${data}"
  COMMAND "${CMAKE_COMMAND}" -E copy_directory kernels "${data}/kernels"
  COMMAND "${CMAKE_COMMAND}" -E copy_directory daemon/web "${data}/web"
  ${copy_chart_js}
  COMMAND "${CMAKE_COMMAND}" -E copy_directory schema "${data}/schema"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" VERBATIM)
install(DIRECTORY "${data}" DESTINATION share PATTERN compile_flags.txt EXCLUDE PATTERN sql EXCLUDE)

add_subdirectory(tuner)
add_subdirectory(daemon)
add_subdirectory(clients)
add_subdirectory(deploy)
pkg_check_modules(cmocka IMPORTED_TARGET cmocka)
if(BUILD_TESTING AND cmocka_FOUND)
  add_subdirectory(tests)
endif()
