hone_unit_test(test_formula hone_tuner)
# Its time goes on compiling. The tests of the examples and the clients export under a sanitizer.
hone_pytest(export . "api;unsanitized")
