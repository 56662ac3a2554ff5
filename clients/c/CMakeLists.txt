# libhone links into other people's programs, so it uses nothing of tuner/.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(libhone_objects OBJECT ${sources})
target_include_directories(libhone_objects PRIVATE include)
target_compile_definitions(libhone_objects PRIVATE HONE_VERSION="${PROJECT_VERSION}")
target_link_libraries(libhone_objects PRIVATE PkgConfig::curl PkgConfig::cjson)
set_target_properties(libhone_objects PROPERTIES POSITION_INDEPENDENT_CODE ON
                                                 C_VISIBILITY_PRESET hidden)

add_library(libhone SHARED $<TARGET_OBJECTS:libhone_objects> $<TARGET_OBJECTS:hone_http>)
add_library(libhone_static STATIC $<TARGET_OBJECTS:libhone_objects> $<TARGET_OBJECTS:hone_http>)
foreach(library libhone libhone_static)
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
  target_link_libraries(${library} PRIVATE ${curl_LINK_LIBRARIES} ${cjson_LINK_LIBRARIES} pthread)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME hone
                        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
                        ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
endforeach()
set_target_properties(libhone PROPERTIES EXPORT_NAME hone VERSION ${PROJECT_VERSION} SOVERSION 0)
set_target_properties(libhone_static PROPERTIES EXPORT_NAME static)

# Only for the compiler's warnings: the tests build the examples against an installed hone.
add_library(libhone_examples OBJECT examples/lookup/lookup.c examples/tuned_source/main.c)
target_include_directories(libhone_examples PRIVATE include)

set(package "${CMAKE_INSTALL_LIBDIR}/cmake/hone")
install(TARGETS libhone libhone_static EXPORT hone)
install(DIRECTORY include/hone DESTINATION include)
install(EXPORT hone NAMESPACE hone:: FILE honeConfig.cmake DESTINATION "${package}")
include(CMakePackageConfigHelpers)
write_basic_package_version_file(honeConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/honeConfigVersion.cmake" DESTINATION "${package}")

# The paths in hone.pc are relative to itself, so `cmake --install --prefix` may put it anywhere.
file(RELATIVE_PATH pc_to_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
configure_file(hone.pc.in hone.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/hone.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
install(FILES libhone.3 DESTINATION share/man/man3)
install(DIRECTORY examples DESTINATION share/doc/hone)
