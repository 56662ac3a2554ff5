/* Between the stored winners and a tuning: they go in as hints and as incumbents, and the outcome's
 * standings come back as the new winners. */
#pragma once

#include "daemon/winners/lookup.h"
#include "daemon/winners/winner_update.h"
#include "tuner/playoff/playoff.h"

/* Gives the tuning the winners of its own shape and of the nearest others. */
bool succession_hint(const struct node *node, const struct subject *subject, struct tuning *tuning,
                     struct error *error);

/* A zeroed one is empty. */
struct succession {
    const struct node *node;
    const struct subject *subject;
    const struct kernel *const *kernels; /* of the tuning's plan */
    struct provenance *provenances;      /* of each, from before the tuning began */
    size_t kernel_count;
    struct incumbent *incumbents;
    size_t count;
    struct seat {
        const struct winner *winner;
        const char *stale;
    } * seats; /* for each incumbent */
    struct winner_offer offer;
    struct arena arena;
};

/* Before the tuning begins, so that a header or a library that changes during it leaves its winner
 * stale. The subject and the plan's kernels must outlive the succession. */
bool succession_begin(struct succession *succession, const struct node *node,
                      const struct subject *subject, const struct tuning_plan *plan,
                      struct error *error);

/* Reads the incumbents, just before the play-off. */
bool succession_load(struct succession *succession, struct error *error);

/* Makes the offer. A `narrow` job, which left candidates out, adds nothing to what is known of a
 * kept winner's ties. */
bool succession_settle(struct succession *succession, const struct outcome *outcome, int64_t job_id,
                       bool narrow, struct error *error);

/* A store_work, whose context is a settled succession. */
bool succession_store(struct connection *writer, void *succession, struct error *error);

void succession_free(struct succession *succession);
