hone_pytest(tune . api)
set_tests_properties(tune PROPERTIES COST 40)
