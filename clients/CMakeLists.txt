pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl>=7.68)
include(GNUInstallDirs)

add_subdirectory(c)
add_subdirectory(cli)
