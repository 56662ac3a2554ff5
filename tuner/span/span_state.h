/* The inside of a span's tuning, and its stages. Each call of a stage does one step. It moves on to
 * another stage by setting `stage`, and returns false only for a fault. */
#pragma once

#include "tuner/span/race.h"
#include "tuner/span/span_tuning.h"

enum { MAX_MEDOIDS = 24, MAX_HELD_OUT = 16 };

/* A stage's number here is the share of the budget that is spent when it ends. */
#define SEARCHED_SHARE 0.45
#define SCREENED_SHARE 0.60
#define FITTED_SHARE 0.85
#define TESTED_SHARE 0.98

struct span_tuning {
    struct span_plan plan;
    struct span_table table;
    struct span_outcome outcome;
    struct arena arena;
    struct rng rng;
    double spent_s, step_at_s; /* before this step, and when it began */
    bool (*stage)(struct span_tuning *tuning, struct error *error); /* NULL at the end */

    /* A medoid is a shape that gets a search of its own. */
    size_t medoids[MAX_MEDOIDS], medoid_count, next_medoid;
    double medoid_shares[MAX_MEDOIDS];
    struct tuning *search;         /* of the medoid or the held-out shape in hand, or NULL */
    const struct kernel **kernels; /* of that search */

    column_set eligible; /* It may be chosen: the request allows it, and it has not failed. */
    column_set failed, chosen, confirmed;
    size_t incumbent_columns[MAX_SELECTED]; /* MAX_COLUMNS for one that cannot run */

    struct racer racers[MAX_COLUMNS];
    size_t *order, order_count, next_in_order; /* of the rows, for the races */
    size_t next_held_out;
    double
        race_s_per_effort; /* the least that a candidate has taken in a race; 0 before the first */
    size_t samples, disturbed_samples;
};

/* The time that is left until this share of the budget is spent. */
double span_time_left_s(const struct span_tuning *tuning, double share);

/* Adds a candidate unless the table is full or has it. Returns its column, or MAX_COLUMNS. */
size_t span_add_column(struct span_tuning *tuning, const struct candidate *candidate);

/* Makes the trial context for a row, and tells the caller of the move. */
bool span_move_to(struct span_tuning *tuning, const struct span_row *row,
                  struct trial_context *context, struct error *error);

/* Runs a race of the first `count` racers on a row, and records those that fail. If the op cannot
 * take a shape that the request did not list, the row becomes unusable, and that is no fault. */
bool span_race(struct span_tuning *tuning, struct span_row *row, size_t count, struct check check,
               size_t rounds, double for_s, struct error *error);

/* Says whether a fault on a row only makes it unusable, and marks it so. */
bool span_mark_unusable(struct span_tuning *tuning, struct span_row *row,
                        const struct error *error);

/* These are the stages, in order. The first searches each medoid for candidates, and the second
 * times them all on some shapes. The third chooses a few, and gives them a finalist's checks. The
 * fourth checks and times those on many shapes, and fits the selector, which the last tests. */
bool span_search_medoids(struct span_tuning *tuning, struct error *error);
bool span_screen(struct span_tuning *tuning, struct error *error);
bool span_confirm_chosen(struct span_tuning *tuning, struct error *error);
bool span_time_chosen(struct span_tuning *tuning, struct error *error);
bool span_test_selector(struct span_tuning *tuning, struct error *error);
