/* What the two toolchains for the host's compilers share. */
#pragma once

#include "tuner/toolchain/signature.h"
#include "tuner/toolchain/toolchain.h"

/* Plain -std=c17 would turn off fused multiply-add. */
#define C_DIALECT "-std=gnu17"

/* A signature that does not fit the op's must not get as far as running. */
#define CALL_HEADING                                                                               \
    "#line 1 \"" CALL_FILE "\"\n"                                                                  \
    "#pragma GCC diagnostic error \"-Wfloat-conversion\"\n"                                        \
    "#ifndef __cplusplus\n"                                                                        \
    "#pragma GCC diagnostic error \"-Wincompatible-pointer-types\"\n"                              \
    "#pragma GCC diagnostic error \"-Wint-conversion\"\n"                                          \
    "#pragma GCC diagnostic error \"-Wimplicit-function-declaration\"\n"                           \
    "#endif\n"

#define EXPORTED "__attribute__((visibility(\"default\"))) const "

/* The flags that a manifest may give, and the same in words. */
extern const char *const cc_flag_patterns[];
extern const char cc_flag_advice[];

/* The flags of every module's build, and those that only GCC gets. Both lists end with NULL. */
extern const char *const cc_module_flags[], *const cc_gcc_flags[];

void cc_write_types(FILE *out, const struct problem *problem);
void cc_write_dtype_macros(FILE *out, const struct problem *problem);
void cc_add_libraries(struct argv *argv, const struct build_target *target,
                      const struct kernel *kernel);
