/* The compiler flags and the libraries that a manifest may name. GCC has options that run programs,
 * load plug-ins and read more options from files, so only those that are known not to are allowed.
 */
#pragma once

#include "tuner/base/arena.h"

/* The lists end with NULL, and flags must have been joined. */
bool flags_check_gcc(const char *const *flags, struct error *error);
bool flags_check_nvrtc(const char *const *flags, struct error *error);
bool flags_check_link(const char *const *libraries, struct error *error);

/* Makes one word of each option and its separate operand, in place: "-L", "/dir" becomes "-L/dir".
 * So no other code has to know that there are two spellings. New words live in the arena. */
bool flags_join(const char **flags, struct arena *arena, struct error *error);

/* What follows `option` in a joined flag; NULL if the flag is another. */
const char *flags_operand(const char *flag, const char *option);

bool flags_is_for_linker(const char *flag);
