hone_unit_test(test_routes hone_daemon)
target_compile_definitions(test_routes PRIVATE DESCRIPTION="${PROJECT_SOURCE_DIR}/schema/openapi.json")

# The API tests reach the same C code, so a sanitizer would show nothing more here.
hone_pytest(dashboard . unsanitized)
