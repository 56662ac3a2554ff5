file(GLOB files RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS test_*.py)
foreach(file ${files})
  string(REGEX REPLACE "^test_(.*)\\.py$" "cuda_\\1" name ${file})
  hone_pytest(${name} ${file} cuda)
  # A sanitized build adds nothing to these: they sweep kernels, or make a build of their own.
  if(name MATCHES "ladder|ops|nvrtc|gpu_scripts|cutlass")
    set_property(TEST ${name} APPEND PROPERTY LABELS kernels)
  endif()
endforeach()
