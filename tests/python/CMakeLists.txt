hone_pytest(python . "api;unsanitized")
