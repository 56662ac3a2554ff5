/* From the daemon's winner for a call to a verdict on it: its source is fetched and built, and then
 * hone-blas-replay times it against the program's own library. */
#pragma once

#include "clients/cli/run/request.h"

/* `subject` is from request_subject, and `best` is the daemon's MEASURED for it. Files go in the
 * folder `scratch`. The caller frees `winner->object`, also after a failure. */
bool candidate_judge(struct cli *cli, const struct profile *profile, const struct profile_row *row,
                     const struct winner_cache *cache, const cJSON *subject, const cJSON *best,
                     const char *scratch, struct cached_winner *winner, struct error *error);
