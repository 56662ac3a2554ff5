/* Invented kernels, and the daemon's loop round a search in simulated time. Every proposal is
 * checked to be legal and new. */
#pragma once

#include "tests/unit/unit.h"
#include "tuner/search/strategy.h"

enum { TOY_KNOBS = 12, TOY_VALUES = 32, RIG_TOYS = 3, RIG_TRIALS = 4096 };

struct toy {
    /* Each knob's values, with spaces between them. A leading `~` marks a run-time knob. */
    const char *knobs[TOY_KNOBS];
    double (*time_us)(const struct value *config);
    bool (*is_legal)(const struct value *config); /* NULL: every config is */
    const struct point *default_point;
    double scale;   /* of its times; 0 for 1 */
    double trial_s; /* 0 for no cost */
};

struct trial {
    size_t subspace;
    struct point point;
    double time_us; /* without noise */
    bool compiled;
};

struct rig_kernel {
    const struct toy *toy;
    struct space space;
    struct value values[TOY_KNOBS][TOY_VALUES];
    struct point_set tried;
    struct point_set builds;
};

struct plan {
    const char *strategy;
    const struct toy *toys[RIG_TOYS];
    uint64_t seed;
    double max_trials;                            /* 0 for no limit */
    double budget_s;                              /* 0 for no limit */
    size_t cores;                                 /* 0 for one proposal at a time */
    double build_s;                               /* of one batch */
    double noise;                                 /* the greatest relative error of a time */
    bool (*is_cached)(const struct point *point); /* built before the search; may be NULL */
};

struct rig {
    struct plan plan;
    struct rig_kernel kernels[RIG_TOYS];
    struct search *search;
    struct rng noise;
    struct trial trials[RIG_TRIALS];
    size_t proposed;
    size_t reported;
    size_t cache_questions;
    double now_s;
    bool done; /* the search said so */
};

struct rig *rig_create(struct plan plan);
void rig_free(struct rig *rig);

enum search_step rig_propose(struct rig *rig);

/* Builds, runs and reports the open proposals, the last first. */
void rig_report(struct rig *rig);

/* Goes on until the search or the allowance ends. */
void rig_finish(struct rig *rig);

/* Creates a rig and finishes it. */
struct rig *rig_run(struct plan plan);

size_t rig_trials_of(const struct rig *rig, size_t subspace);
double rig_best_us(const struct rig *rig);
bool rig_same_trials(const struct rig *a, const struct rig *b);

/* The best time of a plan, as a mean over five seeds. */
double rig_mean_best_us(struct plan plan);

/* 4,096 configs. The best takes 100 us, at 3, 6, 2 and 7. */
extern const struct toy bowl;
double bowl_us(const struct value *config);
