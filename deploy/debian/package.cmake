# What `cpack -G DEB` makes. stage.cmake adds what only a Debian package has.
set(HONE_MAINTAINER "The hone authors <hone@packages.invalid>" CACHE STRING
    "Who answers for the Debian package")

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
                                                GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT "${HONE_MAINTAINER}")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "autotuning daemon for CPU and GPU compute kernels")
set(CPACK_PACKAGE_DESCRIPTION [[
honed finds the fastest correct way to run a problem, such as a matrix product
of some size, on this machine. It measures, remembers the answer, and serves it
over HTTP as numbers or as source code.

This package has the daemon, its kernels, the hone command, and the libraries
for C and Python. CUDA is used if it is installed.]])

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, gcc, init-system-helpers (>= 1.52), libc6-dev, python3:any (>= 3.10)")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, libopenblas-openmp-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "clang, gfortran, libblis-openmp-dev, libomp-dev, python3-matplotlib, python3-numpy, python3-pandas, slurm-client")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(name conffiles postinst postrm prerm triggers)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA "${CMAKE_CURRENT_LIST_DIR}/${name}")
endforeach()
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/stage.cmake")
include(CPack)
