/* One tuned shape's answer to a kind of look-up, printed ahead. It makes the reply of /best for
 * that shape and for those near it, with no visit to the store. */
#ifndef HONE_CARD_H
#define HONE_CARD_H

#include "daemon/winners/lookup.h"

struct card {
    struct arena arena;
    size_t bytes; /* about what the arena holds */
    struct problem tuned_for;
    /* Members of the reply, and the problem. `winner` is NULL if the filters admit none. */
    const char *winner, *exact_match, *problem;
    struct dim_terms terms;
    struct card_tie *ties;
    size_t tie_count;
};

/* The caller frees the card's arena, also on failure. */
bool card_draw(struct card *card, const struct node *node, const struct lookup *lookup,
               const struct problem *shape, struct error *error);

/* These take a subject that differs from the lookup's in dims alone, and need its edition held. A
 * winner serves its own shape, and others for which it is legal. The caller frees the text. */
bool card_serves(const struct card *card, const struct subject *asked);
char *card_print(const struct card *card, const struct subject *asked, struct error *error);

cJSON *wire_winner(const struct winner *winner, const struct problem *problem);

#endif
