/* The compiler's arguments for an exported file. Its heading states them, and its check uses them.
 */
#pragma once

#include "tuner/export/bundle.h"

enum { COMMAND_MAX_BEFORE = 16 };

/* The lists end with NULL, and live in the bundle's arena. */
struct command {
    const char **before, **after; /* the names of the library and of the source */
};

bool command_make(struct bundle *bundle, struct command *command, struct error *error);

/* Whether a flag is a -D that can be written as a #define, and need not be on the command. */
bool command_flag_is_macro(const char *flag);

/* Flags apply to the whole file. This writes the pragmas that keep a part from the liberties with
 * arithmetic that another part's flags, or the user's, allow. With no kernel it is the reference.
 */
void command_write_strict_math(FILE *out, const struct kernel *kernel);
