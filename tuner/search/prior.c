#include "tuner/search/prior.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tuner/search/training_set.h"

/* Of a long search, the fastest trials are kept, and a cross-section of the rest. */
enum { MOST_ROWS_OF_A_SEARCH = 160, FASTEST_OF_A_SEARCH = 80 };

/* A rank among few trials says little, so a search of n trials gets few_trials_noise / n more
 * noise. */
static const double few_trials_noise = 2;

static int by_trial_time(const void *a, const void *b)
{
    double x = ((const struct proposal *)a)->time_us, y = ((const struct proposal *)b)->time_us;
    return (x > y) - (x < y);
}

bool prior_add_rows(struct subspace_history *history, struct proposal *trials, size_t count,
                    double likeness, struct error *error)
{
    size_t kept = MIN(count, MIN(MOST_ROWS_OF_A_SEARCH, GAUSSIAN_ROWS - history->prior_count));
    size_t fastest = kept < count ? MIN(kept / 2, FASTEST_OF_A_SEARCH) : kept;
    qsort(trials, count, sizeof *trials, by_trial_time);
    for (size_t i = 0; count > 1 && i < kept; i++) {
        size_t rank = i < fastest ? i : i + (i - fastest) * (count - kept) / (kept - fastest);
        struct prior_row row = {
            trials[rank].point,
            .beaten = isfinite(trials[rank].time_us) ? 1 - ((double)i + 0.5) / (double)kept : 0,
            .noise = (1 + few_trials_noise / (double)count) / likeness - 1};
        if (!array_append(&history->prior_rows, &history->prior_count, row, error))
            return false;
    }
    return true;
}

static void note_if_among_best(struct prior *prior, const struct prior_row *row, float *values)
{
    float value = prior_at(prior, &row->point);
    size_t place = prior->best_count;
    prior->best_count += place < LENGTH(prior->best);
    for (; place > 0 && values[place - 1] < value; place--) {
        if (place < LENGTH(prior->best)) {
            values[place] = values[place - 1];
            prior->best[place] = prior->best[place - 1];
        }
    }
    if (place < LENGTH(prior->best)) {
        values[place] = value;
        prior->best[place] = row;
    }
}

void prior_fit(struct prior *prior, const struct subspace_history *history,
               const struct features *features, const struct model_settings *settings)
{
    float targets[GAUSSIAN_ROWS], values[LENGTH(prior->best)] = {0};
    prior->gaussian.features = features;
    for (size_t i = 0; i < history->prior_count; i++) {
        const struct prior_row *row = &history->prior_rows[i];
        prior->gaussian.noise = (float)(settings->noise + settings->prior_noise * row->noise);
        gaussian_add(&prior->gaussian, &row->point, 0);
        targets[i] = training_set_target(row->beaten, settings->prior_tied_share);
    }
    gaussian_fit(&prior->gaussian, targets);
    gaussian_weights(&prior->gaussian, prior->weights);
    for (size_t i = 0; i < history->prior_count; i++)
        note_if_among_best(prior, &history->prior_rows[i], values);
}

float prior_at(const struct prior *prior, const struct point *point)
{
    return gaussian_mean_at(&prior->gaussian, prior->weights, point);
}
