/* The tuned shapes in memory, to find a problem's neighbours quickly. It follows the store by
 * itself. Any thread may use it. */
#ifndef HONE_ATLAS_H
#define HONE_ATLAS_H

#include "daemon/node.h"
#include "daemon/store/winner_store.h"

struct atlas *atlas_create(struct error *error);
void atlas_free(struct atlas *atlas);

/* The subject's problem at the `most` nearest shapes that have had winners, by the distance
 * between the logarithms of their dims: its own shape first if that is one, then the nearest, and
 * of two as near, the larger. The caller frees them. */
bool atlas_nearest(const struct node *node, const struct subject *subject, size_t most,
                   struct tuned_shape **shapes, size_t *count, struct error *error);

#endif
