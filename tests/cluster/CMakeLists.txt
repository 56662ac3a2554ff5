hone_pytest(cluster . api)
