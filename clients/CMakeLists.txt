include(GNUInstallDirs)

add_subdirectory(http)
add_subdirectory(blas)
add_subdirectory(c)
add_subdirectory(cli)
