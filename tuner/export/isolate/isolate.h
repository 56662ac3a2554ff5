/* Writes a source so that others can follow it in the same file. Its names cannot clash with
 * theirs, none of them is exported, and its macros end with it. These fail if memory runs out, or
 * the source is nested too deeply to read.
 *
 * C has no namespaces, so this folder reads the source to find its names. The compiler cannot be
 * asked for them: it sees one branch of each #if, and the user may build the file for another CPU
 * or with another compiler. */
#pragma once

#include <stdio.h>

#include "tuner/base/error.h"

/* Each name that it defines at file scope becomes PREFIX_name, and static. `ending` is C that
 * follows it, and sees its names as it does. With no `prefix`, that is the macro PREFIX_MACRO, so
 * that the text can be included several times. */
#define PREFIX_MACRO "HONE0_PREFIX"
bool isolate_c(FILE *out, const char *source, const char *prefix, const char *ending,
               struct error *error);

/* Whether isolate_c can do without a prefix, and without the macros that the source is to be given.
 */
bool isolate_c_can_share(const char *with_macros, const char *source);

/* The same for CUDA, whose names are reached as PREFIX::name. */
bool isolate_cuda(FILE *out, const char *source, const char *prefix, const char *ending,
                  struct error *error);

/* Writes an #undef of each macro that a text defines. */
bool isolate_end_macros(FILE *out, const char *text, struct error *error);
