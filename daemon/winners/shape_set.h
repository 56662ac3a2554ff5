/* The tuned shapes of one subject, with just enough of their winners to say which of them answers a
 * look-up. It borrows a catalog, and does no locking. */
#pragma once

#include "daemon/winners/lookup.h"
#include "daemon/winners/rejections.h"

/* For the subjects that differ from this one only in dims. */
struct shape_set *shape_set_create(const struct catalog *catalog, const struct subject *like,
                                   struct error *error);
void shape_set_free(struct shape_set *set);

/* Adds the shape, or replaces its winners. After a failure it must be put again. */
bool shape_set_put(struct shape_set *set, const struct problem *shape,
                   const struct ranking *ranking, struct error *error);

/* As winner_index_select. */
bool shape_set_select(const struct shape_set *set, const struct lookup *lookup,
                      const struct rejections *rejections, struct selection *selection,
                      struct error *error);

/* As winner_index_nearest. */
bool shape_set_nearest(const struct shape_set *set, const struct problem *from, size_t most,
                       struct problem **shapes, size_t *count, struct error *error);
