hone_pytest(peers . "api;unsanitized")
