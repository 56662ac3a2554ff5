/* Strategies, and the state of a search as they see it. To add one, write its file and give it a
 * row in strategy.c. */
#pragma once

#include "tuner/search/search.h"
#include "tuner/search/settings.h"
#include "tuner/space/point_set.h"

/* The wall time that has gone on some trials or builds. */
struct cost {
    double total_s, mean_s; /* The mean is 0 until one is known. */
    size_t count;
};

/* A trial of an earlier search. */
struct prior_row {
    struct point point; /* It need not be legal. */
    double beaten;      /* the share of that search's trials that were slower */
    double noise;       /* 0 if that search was long, and just like this one */
};

/* What is known of one kernel's space. */
struct subspace_history {
    const struct space *space;
    bool has_default;
    struct point default_point;
    struct point *hints;
    size_t hint_count;
    struct prior_row *prior_rows;
    size_t prior_count;
    /* The least factor by which it was behind in the like searches that it took part in, or 0. */
    double earlier_lag;
    struct point_set proposed; /* open or reported */
    struct point *open;        /* proposed, and not yet reported */
    size_t open_count;
    struct proposal *reports;
    size_t report_count;
    double best_us; /* INFINITY until a candidate passes */
    bool walking;   /* subspace_history_walk has begun, and `cursor` is where it stands */
    struct point cursor;
    bool spent;  /* no point is left that has not been proposed */
    double size; /* about how many legal points it has; 0 until the model has counted them */

    struct point_set builds; /* of the reported trials */
    struct cost trial_cost, build_cost;
    double new_builds_s; /* compiling, and the first trial of each build */
    double gained_us;    /* the best time at the last real gain; 0 before the first */
    size_t stale_trials; /* since that gain */
};

static inline double subspace_history_spent_s(const struct subspace_history *history)
{
    return history->trial_cost.total_s + history->build_cost.total_s;
}

struct search {
    struct search_options options;
    struct rng rng;
    struct subspace_history *histories;
    size_t subspace_count;
    void *state; /* the strategy's own */
};

struct strategy {
    const char *name;
    bool budgeted;      /* the default time budget applies */
    bool lists_space;   /* it tries every config, so a space may be too large for it */
    bool defaults_only; /* only default configs may win */
    /* Called once every default config has been proposed. It must choose a legal point that is not
     * in the history's `proposed`. */
    enum search_step (*propose)(struct search *search, struct allowance left,
                                struct proposal *proposal, struct error *error);
    void (*free_state)(struct search *search); /* may be NULL */
    const struct model_settings *settings;     /* NULL unless it uses the model */
};

/* Ends with NULL. The first is the one that a request gets unless it names another. */
extern const struct strategy *const strategies[];

/* By name, in any letter case. */
const struct strategy *strategy_find(const char *name, struct error *error);

/* The next point in the space's order, and a random one, among those not yet proposed. They
 * return false, and mark the history spent, when there is none. */
bool subspace_history_walk(struct subspace_history *history, struct point *point);
bool subspace_history_draw(struct subspace_history *history, struct rng *rng, struct point *point);
