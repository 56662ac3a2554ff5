/* What the runs of --build have written. Configs are timed in turns, so a build must not leave one
 * config running with the files of another. The working folder, and the files that the script and
 * the command name, are listed before and after each build to see which it wrote. */
#pragma once

#include <limits.h>

#include "tuner/base/arena.h"

/* A zeroed one is empty. A set is a text that has the values of the knobs that the build reads. */
struct builds {
    struct product *products;
    size_t product_count;
    struct file_state *before;
    size_t before_count;
    const char **sets; /* those that have been built */
    size_t set_count;
    char copies[PATH_MAX];   /* a temporary folder, once one is needed */
    const char *overwritten; /* a file for which a build has had to be repeated, or NULL */
    struct arena arena;
};

/* Call these around a build, with the words of the command and of the script. Both end with NULL.
 */
bool builds_begin(struct builds *builds, const char *const *command, const char *const *script,
                  struct error *error);
bool builds_end(struct builds *builds, const char *set, bool has_passed, const char *const *command,
                const char *const *script, struct error *error);

/* Puts back the set's own copies of the files that the command names. Returns false if the set must
 * be built: it has not been, or another has since overwritten some other file of its. */
bool builds_make_current(struct builds *builds, const char *set);

void builds_free(struct builds *builds);
