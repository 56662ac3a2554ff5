# The HTTP client of libhone, the hone command and honed. As part of libhone it links into other
# people's programs, so it uses nothing of tuner/ and exports no name.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(hone_http OBJECT ${sources})
target_compile_definitions(hone_http PRIVATE HONE_VERSION="${PROJECT_VERSION}")
target_link_libraries(hone_http PRIVATE PkgConfig::curl PkgConfig::cjson)
set_target_properties(hone_http PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
