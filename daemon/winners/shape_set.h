/* The tuned shapes of the subjects that differ only in their dims, with just enough of each shape's
 * winners to say which of them answers a look-up. It borrows the catalog of its op, and does no
 * locking. Its functions fail only if memory runs out. */
#pragma once

#include "daemon/winners/span_list.h"

/* Makes an empty set for the subjects that differ from `like` only in dims. A set begins with its
 * copy of `like`, so a tree of sets can be searched with a plain subject. */
struct shape_set *shape_set_create(const struct subject *like, struct error *error);
void shape_set_free(void *shape_set);

/* Adds the shape or span, or replaces its winners. After a failure it must be put again. */
bool shape_set_put(struct shape_set *set, const struct problem *shape,
                   const struct ranking *ranking, struct error *error);

/* Chooses as winner_index_select describes, but does not ask whether a kernel can run. A
 * neighbour's entries of the kernels in `unusable` are treated as illegal. */
bool shape_set_select(const struct shape_set *set, const struct lookup *lookup,
                      const struct rejections *rejections, char (*unusable)[NAME_SIZE],
                      size_t unusable_count, struct selected_winner *selected, struct error *error);

const struct span_list *shape_set_spans(const struct shape_set *set);

/* Lists shapes as winner_index_nearest describes. `count` must be 0 at the call. */
bool shape_set_nearest(const struct shape_set *set, const struct problem *from, size_t most,
                       struct problem **shapes, size_t *count, struct error *error);
