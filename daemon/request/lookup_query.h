/* The query that GET /best and GET /best/source share. */
#pragma once

#include "daemon/winners/lookup.h"

/* `own_keys` are the route's keys beyond the subject's, and end with NULL. */
bool lookup_query_read(const struct node *node, const struct catalog *catalog, const cJSON *query,
                       const char *const *own_keys, struct lookup *lookup, struct error *error);

/* Always fails, with the request that would tune the subject. */
bool lookup_query_explain_absence(const struct node *node, const struct lookup *lookup,
                                  struct error *error);

/* As lookup_query_read, but a dim may be a span, such as "1..64". With `takes_all`, one that is
 * left out has every size. */
bool lookup_query_read_span(const struct node *node, const struct catalog *catalog,
                            const cJSON *query, const char *const *own_keys, bool takes_all,
                            struct lookup *lookup, struct error *error);
