hone_pytest(peers . api)
set_tests_properties(peers PROPERTIES LABELS "api;unsanitized")
