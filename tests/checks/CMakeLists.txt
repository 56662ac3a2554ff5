hone_pytest(checks . "api;unsanitized")
