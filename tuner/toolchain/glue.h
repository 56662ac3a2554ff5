/* The C that is compiled: the macros of the problem and the config, then the source, then a call
 * written from the op's argument list. The caller frees the text. */
#pragma once

#include "tuner/catalog/kernel.h"

/* Exports a struct kernel_module. Configs that differ only in run-time knobs give the same text,
 * and so do shapes, unless the kernel is specialized. */
char *glue_kernel(const struct candidate *candidate, const struct problem *problem,
                  struct error *error);

/* The CUDA C++ of a kernel that has launches. It has no call: the worker launches its entries. */
char *glue_cubin(const struct candidate *candidate, const struct problem *problem,
                 struct error *error);

/* Exports a struct op_module. */
char *glue_op(const struct problem *problem, struct error *error);

/* These three give exported source the same setting. */

/* The name of a type in C, or in CUDA C++. */
const char *glue_type_name(enum type type, enum device_kind device);

/* The types that the problem needs, which a file defines once. */
void glue_write_types(FILE *out, const struct problem *problem, enum device_kind device);

/* The macros of a candidate, with run-time knobs as constants; with NULL, of the reference. */
void glue_write_constants(FILE *out, const struct candidate *candidate,
                          const struct problem *problem);
