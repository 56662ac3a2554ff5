# Only for the compiler's warnings: the tests that preload these build them.
add_library(hone_preloads OBJECT hang.c other_host.c)

hone_pytest(deploy . deploy)
