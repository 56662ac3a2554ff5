hone_unit_test(test_formula hone_tuner)
hone_pytest(export . api)
