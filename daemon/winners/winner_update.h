/* Who replaces whom. Jobs, imports and the upstream all store their winners through this, and it
 * decides against what is stored at that moment, inside their transaction.
 *
 * A play-off has already ranked the stored winners that it began with. Everything else is decided
 * by precedence: a fresh winner beats a stale or rejected one, then one measured here beats one
 * from elsewhere, then a quiet one beats a noisy one, and then the newer wins.
 *
 * An imported ranking stands or falls whole, by the precedence of its winner. Kernels that only the
 * losing ranking has are kept behind the others, and remember that ranking's precedence. That is a
 * total order, so the result does not depend on the order of merging, nor on repeats. A job's
 * span is merged in the same way, as its entries belong together, but it always replaces the one
 * that it has beaten in a race.
 *
 * A winner that arrived during a play-off has not been timed beside the job's. As in the play-off,
 * a clear difference between their times decides first, and precedence only then. */
#pragma once

#include "daemon/core/node.h"
#include "daemon/store/winner_store.h"

struct winner_offer {
    struct ranking ranking; /* its entries get relinked; a play-off's may be none */
    bool is_from_playoff;
    const struct catalog *catalog; /* the one that the play-off's job began with */
    const struct winner *ranked;   /* the stored winners that the job began with */
    const char *reason;            /* why its first is not the first of those; NULL if it is */
};

enum winner_change { WINNER_KEPT, WINNER_ADDED, WINNER_REPLACED };

/* Merges the offer into the stored ranking of its key, inside the transaction of `writer`. `here`
 * is this node's id, which only an import needs. After a failure the transaction must be rolled
 * back.
 *
 * To tell whether a winner is fresh may take a probe, for which other writers must not wait. So
 * unless `may_probe` is set, this fails with ERROR_BUSY before it has changed the offer. */
bool winner_update(const struct node *node, const char *here, struct connection *writer,
                   const struct winner_offer *offer, bool may_probe, enum winner_change *change,
                   struct error *error);

/* For a transaction that failed with `error` and was rolled back: if that was for want of a probe,
 * this makes the probe and returns true, and the transaction is to be run again. If the probe
 * fails, it sets `may_probe`, so that the winners are stored all the same. */
bool winner_update_probe(const struct node *node, bool *may_probe, const struct error *error);
