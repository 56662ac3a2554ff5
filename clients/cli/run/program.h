/* The user's program, run so that it cannot tell that hone stands between it and the shell. It has
 * our descriptors, terminal and process group, and gets the signals that are sent to us. */
#pragma once

#include "tuner/base/error.h"

struct program_end {
    int status; /* as waitpid gives it */
    double elapsed_s;
    bool was_told_to_stop; /* SIGTERM or SIGHUP came, so there is no time for more work */
};

/* `variables` are added to its environment; both lists end with NULL. Our standard output is then
 * given up to the program, and from here on leads to standard error. If the program cannot be
 * started, this fails and `status` is the one that a shell would give. */
bool program_run(char *const *argv, char *const *variables, struct program_end *end,
                 struct error *error);

/* Ends this process as the program ended: with its status, or by its signal. */
_Noreturn void program_end_alike(const struct program_end *end);
