/* The macros through which a source learns its problem and its config. Every toolchain whose
 * language has the C preprocessor writes them around the source. In these functions `candidate` is
 * NULL for the op's own code. A failed write shows when the stream is closed. */
#pragma once

#include "tuner/catalog/kernel.h"

/* Whether the type is the problem's dtype, or that of one of its arguments. */
bool glue_uses_type(const struct problem *problem, enum type type);

/* Whether the source is given T and the dtype's other macros. */
bool glue_has_dtype(const struct candidate *candidate, const struct problem *problem);

/* Writes the macros, before the source. A run-time knob reads the array hone_knobs. */
void glue_define_macros(FILE *out, const struct candidate *candidate,
                        const struct problem *problem);

/* Writes directives, after the source, that fail the build if it has redefined any of them. */
void glue_check_macros(FILE *out, const struct candidate *candidate, const struct problem *problem,
                       const char *source);

/* Writes the macros for an exported file, in which run-time knobs are constants too. */
void glue_write_constants(FILE *out, const struct candidate *candidate,
                          const struct problem *problem);
