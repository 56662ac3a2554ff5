/* The environment of a child process. Compilers and workers run users' code, which can print what
 * it finds there, so they get only the variables that toolchains and libraries are known to read,
 * and those that HONE_PASS_ENV names. docs/security.md describes the list. */
#pragma once

#include <stdbool.h>

/* Returns this process's listed variables, or all of them if `inherit_all` is set, but never
 * HONE_TOKEN. `changes` may be NULL, or ends with NULL: "NAME=value" sets a variable, and "PREFIX"
 * removes all that begin so. The caller frees the array, whose strings are borrowed. It is NULL if
 * memory runs out. */
const char **environment_for_child(const char *const *changes, bool inherit_all);
