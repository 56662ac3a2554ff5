# Only for the compiler's warnings: the test that preloads it builds it.
add_library(hone_hang OBJECT hang.c)

hone_pytest(deploy . deploy)
