/* What the files that write the sections of an exported file share. The names that they give to
 * functions of their own start with hone0_, which no user's symbol may. A failed write shows when
 * the stream is closed. */
#pragma once

#include "tuner/export/format.h"

/* Returns the whole file, which the caller frees. */
char *bundle_source(const struct bundle *bundle, struct error *error);

/* Adds the flags and the libraries of all the bundle's kernels, but for their macros. */
void bundle_add_kernel_flags(struct argv *argv, const struct bundle *bundle);

/* Writes the part's -D flags as definitions. */
void write_flag_macros(FILE *out, const struct part *part);

/* Writes the first comment. */
void write_heading(FILE *out, const struct bundle *bundle);

/* Defines `int hone0_choose(const long *dim, long *bytes)`, which gives the number of the kernel's
 * part for a shape, and the size of its `work`; or 0 if none is legal. On a GPU it also defines
 * hone0_launches_N, which fills in a struct hone0_launch for each of part N's launches. */
void write_chooser(FILE *out, const struct bundle *bundle);

/* These write the op's parameters with their types, and their names alone. */
void write_parameters(FILE *out, const struct bundle *bundle);
void write_arguments(FILE *out, const struct bundle *bundle);

/* Writes the statement that defines hone0_dim from the parameters. */
void write_dims(FILE *out, const struct bundle *bundle);

/* These are for both formats of CUDA. The first is bundle_add_kernel_flags in nvcc's spelling, and
 * the second defines SYMBOL_work_bytes. */
#define CUDA_EXPORTED "extern \"C\" __attribute__((visibility(\"default\"))) "
void cuda_add_kernel_flags(struct argv *argv, const struct bundle *bundle);
void cuda_write_work_bytes(FILE *out, const struct bundle *bundle);

/* Writes `before`, the formatted text and `after`. That text may be of any origin: it stays on its
 * line and inside a comment. */
void write_comment(FILE *out, const char *before, const char *after, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
