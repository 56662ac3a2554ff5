/* What becomes of kernels' flags in an exported file. Its one build command applies to every part,
 * so what can be said in the text of a single part is said there. */
#pragma once

#include "tuner/build/argv.h"
#include "tuner/export/bundle.h"

/* Adds the flags and the libraries of all the bundle's kernels, but for their macros. */
void command_add_kernel_flags(struct argv *argv, const struct bundle *bundle);

/* Writes the kernel's -D flags as #define lines. */
void command_define_macros(FILE *out, const struct kernel *kernel);

/* Writes the pragmas that keep a part's arithmetic strict, though another part's flags or the
 * user's relax it. `kernel` is NULL for the reference. */
void command_write_strict_math(FILE *out, const struct kernel *kernel);
