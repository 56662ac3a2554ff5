/* `hone run --tune`: shares one budget among a program's costliest calls, and caches the verdicts.
 */
#pragma once

#include "clients/cli/run/request.h"

/* A call that cannot be tuned is reported and passed over. This fails if the daemon is lost. What
 * was finished by then, or by Ctrl-C, is kept. */
bool tuning_run(struct cli *cli, const struct profile *profile, struct winner_cache *cache,
                double budget_s, struct error *error);
