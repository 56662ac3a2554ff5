include(GNUInstallDirs)

add_subdirectory(c)
add_subdirectory(cli)
