/* Runs the steps of a job whose trials are runs of a command. docs/client-trials.md describes them.
 */
#pragma once

#include <regex.h>

#include "clients/cli/cli.h"
#include "clients/cli/tune/builds.h"

struct program {
    char *const *words;
    const char *build, *prepare, *check; /* scripts; each may be NULL */
    bool has_metric;
    regex_t metric;
    struct builds builds;
};

/* Cuts a text at its spaces, quotes and a shell's operators, to find the files that it names. The
 * list ends with NULL. */
const char **program_script_words(const char *script, struct arena *arena, struct error *error);

/* Adds to `result` what the daemon is to be told. It fails only for a fault of our own. */
bool program_run_step(struct program *program, const cJSON *step, cJSON *result,
                      struct error *error);
