/* How a job uses the stored winners while it tunes one subject. They are hints for the search and
 * incumbents in the play-off, and the play-off's standings are then stored as the new winners. The
 * job calls begin, load, make_offer and put_result in that order, and job_winners_free even after a
 * failure. */
#pragma once

#include "daemon/store/job_store.h"
#include "daemon/winners/lookup.h"
#include "daemon/winners/winner_update.h"
#include "tuner/span/selector.h"
#include "tuner/tuning/tuning.h"

/* Gives the tuning the winners of its own shape and of the nearest others. */
bool job_winners_hint(const struct node *node, const struct subject *subject, struct tuning *tuning,
                      struct error *error);

/* If the subject lies in a tuned span, what that gives it must be beaten. This adds its kernel to a
 * plan that lacks it, held to that one config. What the plan then points to lives in the arena. */
bool job_winners_add_span_pick(const struct node *node, const struct subject *subject,
                               struct tuning_plan *plan, struct candidate *pick,
                               struct arena *arena, struct error *error);

/* A zeroed one is empty. */
struct job_winners {
    const struct node *node;
    const struct subject *subject;
    const struct kernel *const *kernels; /* of the tuning's plan */
    struct provenance *provenances;      /* of each, from before the tuning began */
    size_t kernel_count;
    struct incumbent *incumbents;
    size_t count;
    const struct winner *stored; /* the incumbents as the store has them, in the same order */
    struct winner_offer offer;
    bool may_probe; /* see winner_update */
    struct arena arena;
};

/* Records each kernel's provenance before the tuning begins, so that a header or a library that
 * changes meanwhile leaves its winner stale. The subject and the plan's kernels must outlive
 * `job_winners`. */
bool job_winners_begin(struct job_winners *job_winners, const struct node *node,
                       const struct subject *subject, const struct tuning_plan *plan,
                       struct error *error);

/* Reads the incumbents, just before the play-off. */
bool job_winners_load(struct job_winners *job_winners, struct error *error);

/* Turns the outcome into the ranking that is offered to winner_update. A `narrow` job is one that
 * left candidates out, and it keeps the stored ties of a winner that stays. */
bool job_winners_make_offer(struct job_winners *job_winners, const struct outcome *outcome,
                            int64_t job_id, bool narrow, struct error *error);

/* For a subject that is a span, this takes the place of load and make_offer. */
bool job_winners_offer_span(struct job_winners *job_winners, const struct selector *selector,
                            bool noisy, int64_t job_id, struct error *error);

/* Stores a result and the offer in one transaction. With no `job_winners`, the winners stay as they
 * are. */
bool job_winners_put_result(const struct node *node, const struct result_row *result,
                            struct job_winners *job_winners, struct error *error);

void job_winners_free(struct job_winners *job_winners);
