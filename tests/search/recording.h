/* A recorded space: a CSV file with a column for each knob, then `time_us`, which is empty where
 * the config failed. A config with no row is illegal. */
#pragma once

#include "tuner/search/search.h"
#include "tuner/space/point_set.h"

struct recorded_row {
    struct point point;
    double time_us;
    size_t index; /* among the data rows, from 0 */
    size_t line;  /* in the file, from 1 */
};

/* It points into itself, and must not be copied. */
struct recording {
    struct space space;
    struct value *values[MAX_KNOBS];
    struct point_set prefixes[MAX_KNOBS]; /* the rows, cut after each axis */
    struct recorded_row *rows;            /* sorted by point */
    size_t row_count;
    double best_us;
};

/* Free it whether or not this succeeds. An error gives the line. */
bool recording_read(struct recording *recording, const char *path, struct error *error);
void recording_free(struct recording *recording);

struct replay {
    const struct strategy *strategy;
    uint64_t seed;
    size_t max_trials;
    void (*on_trial)(void *context, const struct recorded_row *row);
    void *context;
    /* If this is not NULL, a search of 200 trials on it comes first, as on another device. */
    const struct recording *earlier;
};

/* Runs a search on the recording, which shows it a config's time once it has proposed it. */
bool recording_replay(const struct recording *recording, const struct replay *replay,
                      struct error *error);
