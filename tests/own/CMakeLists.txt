hone_pytest(own_kernels . api)
set_tests_properties(own_kernels PROPERTIES COST 50) # long under a sanitizer, so it starts early
