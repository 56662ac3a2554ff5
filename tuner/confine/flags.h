/* Reads and checks the compiler flags and the libraries that a manifest names. Compilers have
 * options that run programs, load plug-ins and read more options from files, so each toolchain
 * lists the flags that are known to do none of that, and any other is refused. */
#pragma once

#include "tuner/base/arena.h"

/* Pieces of the regular expressions for flags. GCC reads options from FILE for any word @FILE, and
 * passes -IX on as the two words -I and X, so an operand may not start with @ or a dash. */
#define OPERAND_PATTERN "[^@-].*"
#define WORD_PATTERN "[A-Za-z0-9_+.-]*"
#define VALUE_PATTERN "(=[A-Za-z0-9_+.,:=!-]*)?"
#define LIBRARY_PATTERN ":?[A-Za-z0-9_]" WORD_PATTERN

/* Fails unless the whole of each flag matches one of the extended regular expressions. `advice`
 * tells the user which flags are allowed. The lists end with NULL, and the flags have been joined.
 */
bool flags_check(const char *const *flags, const char *const *patterns, const char *advice,
                 struct error *error);

/* Fails unless each word is a library's name, as it would follow -l. */
bool flags_check_link(const char *const *libraries, struct error *error);

/* Makes one word of each option and its separate operand, in place: "-L", "/dir" becomes "-L/dir".
 * So no other code has to know that there are two spellings. New words live in the arena. */
bool flags_join(const char **flags, struct arena *arena, struct error *error);

/* What follows `option` in a joined flag; NULL if the flag is another. */
const char *flags_operand(const char *flag, const char *option);

/* Whether any flag starts with `option`. The list may be NULL. */
bool flags_have(const char *const *flags, const char *option);

bool flags_is_for_linker(const char *flag);
