/* The inside of a tuning, which the search loop and the play-off share: the subspaces, what became
 * of each candidate, and the time spent. One thread uses it at a time. A function fails only if
 * memory runs out or the plan's recorder fails. */
#pragma once

#include "tuner/tuning/drift.h"
#include "tuner/tuning/subspaces.h"

enum { MAX_CAUSES = 16 };

/* What is kept of each trial. A sweep has too many to keep all their configs and messages. */
struct attempt {
    struct proposal proposal; /* Its time is the score, as drift.h has it. */
    enum trial_status status;
    struct estimate time_us;
    double check_s;
};

/* The trials whose messages differ only in their numbers. */
struct cause {
    const char *first_message;
    size_t count;
};

/* Candidates that are built together, and then tried one by one. */
struct build_batch {
    struct proposal *proposals;
    struct trial *trials; /* one for each proposal */
    size_t size, next;
    struct compilation *compilation; /* while it is being built */
};

struct tuning {
    struct tuning_plan plan;
    struct subspace_list subspaces;
    struct attempt *attempts;
    size_t attempt_count;
    size_t counts[TRIAL_STATUS_COUNT];
    struct cause causes[TRIAL_STATUS_COUNT][MAX_CAUSES]; /* the first few of each status */
    struct arena arena;

    double spent_s;   /* before this step */
    double step_at_s; /* when this step began */
    double overrun_s; /* the time that builds took beyond the budget, which is not in `spent_s` */

    /* These describe the fastest candidate whose calls were too long for the budget. */
    const struct kernel *slow_kernel; /* NULL if there was none */
    double slow_call_s;
    double slow_improved_at_s; /* how much had been spent when `slow_call_s` last fell by much */

    /* The rest is the search loop's. */
    struct search *search;
    struct drift drift;
    struct build_batch current;
    struct build_batch coming; /* empty unless the device can be timed while compilers run */
    double last_build_s;       /* of a whole batch */
    double longest_build_s;
    double last_trial_s;
    bool has_begun;
};

/* Only the time between these two is charged to the budget. */
void tuning_start_clock(struct tuning *tuning);
void tuning_stop_clock(struct tuning *tuning);
double tuning_spent_s(const struct tuning *tuning);

/* The moment at which this share of the budget will have been spent. */
struct deadline tuning_deadline(const struct tuning *tuning, double share);

/* The best time of all, or INFINITY until a candidate passes. */
double tuning_leader_us(const struct tuning *tuning);

/* These convert between a candidate and its point. The first returns false unless the candidate is
 * legal in one of the subspaces. */
bool tuning_locate(const struct tuning *tuning, const struct candidate *candidate,
                   struct proposal *proposal);
struct candidate tuning_candidate(const struct tuning *tuning, const struct proposal *proposal);

/* The default config of a subspace, or the legal one nearest to it. */
struct proposal tuning_default(const struct tuning *tuning, size_t subspace);

/* NULL if the point has not been tried. */
struct attempt *tuning_attempt(const struct tuning *tuning, const struct proposal *proposal);
bool tuning_add_attempt(struct tuning *tuning, const struct attempt *attempt, struct error *error);

/* Counts a verdict under its status and its cause. */
bool tuning_count(struct tuning *tuning, const struct verdict *verdict, struct error *error);

/* Counts a trial that has ended, sets its `spent_s`, and gives it to the plan's recorder. */
bool tuning_record(struct tuning *tuning, struct trial *trial, struct error *error);

/* Records that a candidate which had passed has failed a later check. */
bool tuning_overturn(struct tuning *tuning, struct attempt *attempt, const struct verdict *verdict,
                     struct error *error);

/* Whether the search should give up, as every kernel has been tried, the calls are too long for the
 * budget, and other configs have for a while been no faster. */
bool tuning_budget_is_too_short(const struct tuning *tuning);

/* Names the commonest cause of failure, or the budget that would do. The tuning owns the text. */
const char *tuning_explain_no_winner(struct tuning *tuning, struct error *error);

/* Says so if a build took longer than the whole budget. Otherwise the text is empty. */
void tuning_advise(const struct tuning *tuning, char *text, size_t size);
