/* What the host's C compiler builds besides kernels. Its struct toolchain is in cc.c, and the text
 * that it compiles is written by cc_glue.c. */
#pragma once

#include "tuner/toolchain/toolchain.h"

/* Makes a unit with no code that is linked with all the kernel's libraries, so that loading it
 * shows which files those are. The caller frees the unit, also on failure. */
bool cc_link_only_unit(const struct build_target *target, const struct kernel *kernel,
                       struct unit *unit, struct error *error);

/* Writes the op's reference or check, as a text that exports a struct op_module. */
void cc_write_op(FILE *out, const struct problem *problem);

/* These are members of cc_toolchain. A kernel's text exports a struct kernel_module. */
void cc_write_types(FILE *out, const struct problem *problem);
void cc_write_dtype_macros(FILE *out, const struct problem *problem);
void cc_write_kernel(FILE *out, const struct candidate *candidate, const struct problem *problem);
void cc_write_signature_advice(FILE *out, const struct kernel *kernel);
