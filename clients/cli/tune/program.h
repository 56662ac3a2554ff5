/* hone tune -- COMMAND: a whole program, with knobs in its arguments or its environment. */
#pragma once

#include "clients/cli/cli.h"

extern const struct flag_group program_flags;

/* Tunes cli->program. `kernel` is a manifest that has the knobs, and gets the other fields. */
enum status program_tune(struct cli *cli, cJSON *kernel, struct error *error);
