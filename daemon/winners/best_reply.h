/* One tuned shape's answer to a kind of look-up, printed ahead. It makes the reply of /best for
 * that shape and for those near it, with no visit to the store. */
#pragma once

#include "daemon/winners/lookup.h"
#include "daemon/winners/rejections.h"

struct best_reply {
    struct arena arena;
    size_t bytes; /* about what the arena holds */
    struct problem tuned_for;
    /* Members of the reply, and the problem. `winner` is NULL if it had just been replaced. */
    const char *winner, *exact_match, *problem;
    struct best_reply_tie *ties;
    size_t tie_count;
};

/* The caller frees the card's arena, also on failure. */
bool best_reply_draw(struct best_reply *best_reply, const struct node *node,
                     const struct lookup *lookup, const struct selection *selection,
                     struct error *error);

/* Takes a subject that differs from the lookup's in dims alone, and needs its catalog held. The
 * caller frees the text. */
char *best_reply_print(const struct best_reply *best_reply, const struct subject *asked,
                       const struct rejections *rejections, struct error *error);

cJSON *wire_winner(const struct winner *winner, const struct problem *problem);
