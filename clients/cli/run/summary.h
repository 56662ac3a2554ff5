/* What `hone run` says of a program's calls: a table for a person, and a report in JSON. */
#pragma once

#include <stdio.h>

#include "clients/cli/reply.h"
#include "clients/cli/run/profile.h"
#include "clients/cli/run/winner_cache.h"

/* "dgemm NT m=64 n=8 k=200". */
struct label summary_label(struct call_range calls);

void summary_print(const struct profile *profile, const struct winner_cache *cache,
                   double elapsed_s);

bool summary_write_report(const struct profile *profile, const struct winner_cache *cache,
                          double elapsed_s, FILE *file, struct error *error);
