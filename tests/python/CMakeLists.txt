hone_pytest(python . api)
set_property(TEST python APPEND PROPERTY LABELS unsanitized)
