/* The tuned spans of the subjects that differ only in their dims, with their selectors. The
 * narrowest comes first, as it answers where two overlap. It borrows the catalog of its op, and
 * does no locking. A zeroed one is empty. */
#pragma once

#include "daemon/winners/lookup.h"
#include "daemon/winners/rejections.h"
#include "tuner/span/selector.h"

struct tuned_span {
    struct problem span;
    int64_t key_id;
    struct selector selector;
    uint64_t ids[MAX_SELECTED]; /* the candidate_id of each candidate */
    struct arena arena;
};

struct span_list {
    struct tuned_span *items;
    size_t count;
};

/* Adds the span, replaces its selector, or removes it if the ranking is empty. */
bool span_list_put(struct span_list *list, const struct problem *span,
                   const struct ranking *ranking, struct error *error);
void span_list_free(struct span_list *list);

/* Selects from the nearest span that has a candidate for the look-up, if its squared distance is
 * under `within`. A span's own shapes are at a distance of 0. The kernels in `unusable` are passed
 * over. */
void span_list_select(const struct span_list *list, const struct lookup *lookup,
                      const struct rejections *rejections, char (*unusable)[NAME_SIZE],
                      size_t unusable_count, double within, struct selected_winner *selected);

/* Makes one of a selector's candidates into a winner, in the arena. It has the candidate's timing
 * that is nearest to `*shape`, which becomes the shape of that timing. `ranking` is the span's.
 * Returns NULL on failure. */
struct winner *span_winner(const struct winner *ranking, const struct selector *selector,
                           size_t candidate, struct problem *shape, struct arena *arena,
                           struct error *error);
