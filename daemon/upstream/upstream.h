/* The central honed that this node shares its winners with. One thread learns the upstream's new
 * winners, at intervals and when a look-up misses; another sends this node's. Neither passes a
 * request on, and merging a winner twice changes nothing, so a loop of upstreams comes to rest.
 * Any thread may use these functions. */
#pragma once

#include "daemon/core/node.h"

struct upstream;

/* It does not wait for the upstream, which need not be there. */
struct upstream *upstream_start(const struct node *node, struct error *error);

/* Ends all waits, and gives unsent winners a last half second. These two take NULL. */
void upstream_halt(struct upstream *upstream);
void upstream_free(struct upstream *upstream);

/* For a look-up that has no exact winner. It does not block. Returns the round of learning to wait
 * for, or 0 if the look-up is better answered at once: the upstream is slow, or has just been
 * asked many times. */
uint64_t upstream_ask(struct upstream *upstream);

/* Returns once that round has ended, or after upstream-wait-ms. */
void upstream_await(struct upstream *upstream, uint64_t round);

struct upstream_status {
    const char *url;    /* with no password */
    bool is_up;         /* it has answered, and neither learning nor sending is failing */
    struct error fault; /* why not; its message is empty until a call has failed */
    int64_t unsent;
    unsigned long learned, sent, failures;
};

bool upstream_status(struct upstream *upstream, struct upstream_status *status,
                     struct error *error);
