/* Writes a source so that others can follow it in the same file. Its names cannot clash with
 * theirs, none of them is exported, and its macros end with it. */
#pragma once

#include <stdio.h>

#include "tuner/base/error.h"

/* Each name that it defines at file scope becomes SPACE_name, and static. `ending` is C that
 * follows it, and sees its names as it does. */
bool isolate_c(FILE *out, const char *source, const char *space, const char *ending,
               struct error *error);

/* Its names are reached as SPACE::name. */
bool isolate_cuda(FILE *out, const char *source, const char *space, struct error *error);
