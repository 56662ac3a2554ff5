/* What the toolchain for sources as they are shares with their export. */
#pragma once

#include "tuner/toolchain/toolchain.h"

/* Returns the flag that tells a compiler the language of the files after it. */
const char *entry_language_flag(enum language language);

/* Adds the flags that the candidate's language and its compiler need, before its own. */
void entry_add_language_flags(struct argv *argv, const struct candidate *candidate);

/* Adds the run-time libraries of its sources' languages. */
void entry_add_runtimes(struct argv *argv, const struct kernel *kernel);

bool entry_uses_openmp(const struct kernel *kernel);

/* Writes the types and macros that come before a source in this language, but for the knobs'. */
void entry_write_types(FILE *out, const struct candidate *candidate, const struct problem *problem,
                       enum language language);
