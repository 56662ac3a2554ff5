hone_pytest(spans . api)
