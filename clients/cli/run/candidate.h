/* From the daemon's winner for a call to a verdict on it: its source is fetched and built, and then
 * hone-blas-replay times it against the program's own library. */
#pragma once

#include "clients/cli/run/request.h"
#include "clients/cli/run/task.h"

/* `query` asks /best/source for the task's winner, which needs `team_size` threads. Files go in the
 * folder `scratch`. The caller frees `winner->object`, also after a failure. */
bool candidate_judge(struct cli *cli, const struct profile *profile, const struct call_group *task,
                     const struct winner_cache *cache, cJSON *query, int team_size,
                     const char *scratch, struct cached_winner *winner, struct error *error);
