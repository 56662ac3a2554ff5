/* A job's progress bar and its best so far: two lines on standard error, drawn over each other. */
#pragma once

#include <stdint.h>

#include "clients/cli/api.h"

struct progress {
    struct api *api;
    int64_t job, last_trial;
    double budget_s; /* of each problem; INFINITY if it is not known */
    double problems, problems_done, trials;
    bool is_queued, is_drawn;
    bool has_metric;       /* The trials' figures are then no times, and are not shown. */
    cJSON *fastest_trials; /* for each device, the fastest trial of its problem in hand */
    const cJSON *fastest;  /* the one last heard of */
    double spent_s;        /* on that problem, at `heard_at_s` */
    double started_at_s, heard_at_s, asked_at_s, drawn_at_s;
    unsigned frames;
};

/* Returns false if the output is not a terminal. progress_tick must then not be called. */
bool progress_begin(struct progress *progress, struct api *api, const cJSON *job);

/* Asks for news and redraws, if it is time to. */
void progress_tick(struct progress *progress);

/* Asks only for the job's counts. If that fails, they stay as they were. */
void progress_ask_counts(struct progress *progress);

/* Erases the lines until the next tick, so that other text can be printed. */
void progress_erase(struct progress *progress);

/* Erases the lines, and frees what the struct holds. */
void progress_end(struct progress *progress);
