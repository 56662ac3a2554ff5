hone_pytest(own_kernels . api)
