/* The state of a tuning, shared by its search (tuning.c) and its end (finals.c): the kernels'
 * spaces, what became of each candidate, and the time spent. */
#pragma once

#include "tuner/tuning/tuning.h"

struct attempt {
    struct proposal proposal;
    enum trial_status status;
    struct timing timing;
    double score_us; /* its time with the drift taken out, to compare it with other attempts */
};

/* One of the spaces that lanes.h describes. */
struct subspace {
    const struct kernel_space *space;
    double best_us; /* INFINITY until one of its candidates passes */
    double check_s; /* how long verifying that one took */
};

enum { MAX_CAUSES = 16 };

/* Messages that differ only in their numbers. */
struct cause {
    const char *first_message;
    size_t count;
};

/* The fastest of the candidates that were skipped because the budget cannot hold their calls. */
struct slow_call {
    const struct kernel *kernel; /* NULL if there is none */
    double call_s;
    double improved_at_s; /* how much of the budget was spent when it last fell by much */
};

struct tuning_state {
    const struct tuning_plan *plan;
    struct subspace *subspaces;
    size_t subspace_count;
    struct attempt *attempts;
    size_t attempt_count;
    size_t counts[TRIAL_STATUS_COUNT];
    struct cause causes[TRIAL_STATUS_COUNT][MAX_CAUSES]; /* the first few of each status */
    double spent_s;                                      /* before this turn */
    double turn_at_s;                                    /* when this turn began */
    double overrun_s; /* the time that builds took beyond the budget, which is not in `spent_s` */
    struct slow_call slow;
    struct arena arena;
};

void tuning_state_begin_turn(struct tuning_state *tuning_state);
void tuning_state_end_turn(struct tuning_state *tuning_state);
/* Takes time that is not charged to the budget out of this turn. */
void tuning_state_excuse(struct tuning_state *tuning_state, double time_s);
double tuning_state_spent_s(const struct tuning_state *tuning_state);

/* The moment at which this share of the budget will have been spent. */
struct deadline tuning_state_deadline(const struct tuning_state *tuning_state, double share);

/* The best time of all; INFINITY until a candidate passes. */
double tuning_state_leader_us(const struct tuning_state *tuning_state);

/* False unless the candidate is a legal point in one of the lanes. */
bool tuning_state_locate(const struct tuning_state *tuning_state, const struct candidate *candidate,
                         struct proposal *proposal);
void tuning_state_candidate(const struct tuning_state *tuning_state,
                            const struct proposal *proposal, struct candidate *candidate);

/* NULL if the point has not been tried. */
struct attempt *tuning_state_attempt(const struct tuning_state *tuning_state,
                                     const struct proposal *proposal);

bool tuning_state_add(struct tuning_state *tuning_state, const struct attempt *attempt,
                      struct error *error);
bool tuning_state_count(struct tuning_state *tuning_state, enum trial_status status,
                        const char *message, struct error *error);

/* Counts a verdict, and tells the plan's recorder of it. `readings` may be NULL. */
bool tuning_state_record(struct tuning_state *tuning_state, const struct candidate *candidate,
                         const struct verdict *verdict, double time_us,
                         const struct readings *readings, struct error *error);

/* A candidate that had passed has failed a later check. */
bool tuning_state_overturn(struct tuning_state *tuning_state, struct attempt *attempt,
                           const struct verdict *verdict, struct error *error);

/* Whether the search should give up, as every kernel has been tried, the calls are too long for the
 * budget, and other configs have for a while been no faster. */
bool tuning_state_budget_is_too_short(const struct tuning_state *tuning_state);

/* The commonest cause of failure, or the budget that would do. The text is in the arena. */
const char *tuning_state_explain_no_winner(struct tuning_state *tuning_state, struct error *error);

void tuning_state_free(struct tuning_state *tuning_state);
