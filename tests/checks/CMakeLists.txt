hone_pytest(checks . api)
