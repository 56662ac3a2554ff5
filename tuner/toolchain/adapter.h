/* An adapter is a function that hone adds after a source, in the source's language. It can be
 * called from C with the op's arguments, and it calls the source's own function, whatever that
 * one's name, linkage and array types are. Its parameters are called hone_0, hone_1 and so on. A
 * failed write shows when the stream is closed. */
#pragma once

#include "tuner/catalog/kernel.h"

/* The number of the op's arguments that the function takes. A return value is not one of them. */
size_t adapter_arg_count(const struct kernel *kernel);

static inline bool adapter_returns(const struct kernel *kernel)
{
    return adapter_arg_count(kernel) < kernel->op->arg_count;
}

/* Writes the adapter's prototype in C, with `work` at its end if asked. */
void adapter_write_prototype(FILE *out, const struct kernel *kernel, const struct problem *problem,
                             const char *name, bool with_work);

/* Appends a size in terms of the adapter's parameters, in a form that suits C and Fortran. Returns
 * false if it is not simple enough. */
bool adapter_append_size(struct label *label, const struct op *op, const struct expr *size);

/* Defines the static adapter `name` in C or C++. It takes `work` if the kernel does. It converts
 * scalars and the result, which callers of the source's function would not. So with
 * `takes_its_place`, C compiles only if they have the prototype's types. */
void adapter_write_c(FILE *out, const struct kernel *kernel, const struct problem *problem,
                     const char *name, bool takes_its_place);

/* Defines the adapter in Fortran, with `name` as its name in C. Unless `threads` is 0, it sets
 * OpenMP's count of threads for the call. */
void adapter_write_fortran(FILE *out, const struct kernel *kernel, const struct problem *problem,
                           const char *name, int64_t threads);
