/* Between the stored winners and a tuning: they go in as hints and as incumbents, and the outcome's
 * standings come back as the new winners. */
#ifndef HONE_SUCCESSION_H
#define HONE_SUCCESSION_H

#include "daemon/winners/lookup.h"
#include "tuner/tuning/tuning.h"

/* Gives the tuning the winners of its own shape and of the nearest others. */
bool succession_hint(const struct node *node, const struct subject *subject, struct tuning *tuning,
                     struct error *error);

/* A zeroed one is empty. */
struct succession {
    const struct node *node;
    const struct subject *subject;
    struct incumbent *incumbents;
    size_t count;
    struct seat {
        const struct winner *winner;
        const char *stale;
    } * seats; /* for each incumbent */
    struct arena arena;
};

bool succession_load(struct succession *succession, const struct node *node,
                     const struct subject *subject, struct error *error);

/* The update lives in the succession. A `narrow` job, which left candidates out, adds nothing to
 * what is known of a kept winner's ties. */
bool succession_settle(struct succession *succession, const struct outcome *outcome, int64_t job_id,
                       bool narrow, struct winners_update *update, struct error *error);

/* Whether a stored winner is of a kernel that has been added or changed since the job began. The
 * job cannot time that one, and so has no say over the winners. */
bool succession_is_outdated(const struct succession *succession);

void succession_free(struct succession *succession);

#endif
