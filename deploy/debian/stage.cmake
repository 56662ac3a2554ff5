# cpack runs this between installing into a temporary folder and packing that.
cmake_minimum_required(VERSION 3.22)
if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()
set(source "${CMAKE_CURRENT_LIST_DIR}/../..")
set(root "${CPACK_TEMPORARY_DIRECTORY}")
set(doc "${root}/usr/share/doc/hone")

file(MAKE_DIRECTORY "${root}/etc/hone" "${root}/lib")
file(RENAME "${doc}/examples/honed.conf" "${root}/etc/hone/honed.conf")
file(RENAME "${root}/usr/lib/systemd" "${root}/lib/systemd")
file(COPY "${source}/clients/python/hone" DESTINATION "${root}/usr/lib/python3/dist-packages"
     PATTERN __pycache__ EXCLUDE)

file(READ "${source}/LICENSE" licence)
file(WRITE "${doc}/copyright" "${licence}
web/chart.min.js is Chart.js, Copyright (c) 2014-2022 Chart.js Contributors,
under the same licence.
")

set(ENV{LC_ALL} C)
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE "${doc}/changelog" "hone (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium

  * Version ${CPACK_PACKAGE_VERSION} of hone.

 -- ${CPACK_PACKAGE_CONTACT}  ${date}
")

file(GLOB pages "${root}/usr/share/man/*/*")
execute_process(COMMAND gzip -9n ${pages} "${doc}/changelog" COMMAND_ERROR_IS_FATAL ANY)
# Whatever the umask of the checkout and of the build was.
execute_process(COMMAND chmod -R u=rwX,go=rX "${root}" COMMAND_ERROR_IS_FATAL ANY)
