/* The compiler flags and the libraries that a manifest may name. GCC has options that run programs,
 * load plug-ins and read more options from files, so only those that are known not to are allowed.
 */
#ifndef HONE_FLAGS_H
#define HONE_FLAGS_H

#include "tuner/base/error.h"

/* The lists end with NULL. */
bool flags_check_gcc(const char *const *flags, struct error *error);
bool flags_check_nvrtc(const char *const *flags, struct error *error);
bool flags_check_link(const char *const *libraries, struct error *error);

#endif
