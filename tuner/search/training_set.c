#include "tuner/search/training_set.h"

#include <math.h>
#include <stdlib.h>

enum {
    KEPT_FASTEST = 80,
    KEPT_OTHERS = 64,
    MAX_OPEN = 64,         /* of a larger batch, the model sees the latest */
    FEWEST_TO_REFUTE = 12, /* trials; with many, the prior has little say anyway */
    MOST_TO_REFUTE = 64,
    MAX_NEW_ROWS = 8, /* beyond these, it is quicker to start every forecast again */
};

static int compare_rows(const void *a, const void *b, void *rows)
{
    size_t left = *(const size_t *)a;
    size_t right = *(const size_t *)b;
    double left_us = ((const struct proposal *)rows)[left].time_us;
    double right_us = ((const struct proposal *)rows)[right].time_us;
    if (left_us != right_us)
        return left_us < right_us ? -1 : 1;
    return (left > right) - (left < right);
}

static void sort_reported(struct training_set *training)
{
    training->reported = 0;
    for (size_t row = 0; row < training->count; row++)
        if (!isnan(training->rows[row].time_us))
            training->fastest[training->reported++] = row;
    qsort_r(training->fastest, training->reported, sizeof *training->fastest, compare_rows,
            training->rows);
}

/* Open rows are dropped too: the history still has them. */
static void thin_out(struct training_set *training)
{
    sort_reported(training);
    struct proposal kept[KEPT_FASTEST + KEPT_OTHERS];
    size_t count = training->reported < LENGTH(kept) ? training->reported : LENGTH(kept);
    for (size_t i = 0; i < count; i++) {
        size_t rank = i;
        if (i >= KEPT_FASTEST)
            rank += (i - KEPT_FASTEST) * (training->reported - count) / KEPT_OTHERS;
        kept[i] = training->rows[training->fastest[rank]];
    }
    memcpy(training->rows, kept, count * sizeof *kept);
    training->count = count;
    gaussian_clear(&training->gaussian);
}

static struct proposal *find_open(struct training_set *training, const struct point *point)
{
    for (size_t row = training->count; row-- > 0;)
        if (isnan(training->rows[row].time_us) && point_equal(&training->rows[row].point, point))
            return &training->rows[row];
    return NULL;
}

static void read_reports(struct training_set *training, const struct subspace_history *history)
{
    for (; training->reports_read < history->report_count; training->reports_read++) {
        const struct proposal *seen = &history->reports[training->reports_read];
        struct proposal *row = find_open(training, &seen->point);
        if (!row && training->count == GAUSSIAN_ROWS)
            thin_out(training);
        if (!row)
            row = &training->rows[training->count++];
        *row = *seen;
        if (isnan(row->time_us))
            row->time_us = INFINITY;
    }
}

static void read_open(struct training_set *training, const struct subspace_history *history)
{
    size_t first = history->open_count > MAX_OPEN ? history->open_count - MAX_OPEN : 0;
    size_t missing = 0;
    for (size_t i = first; i < history->open_count; i++)
        missing += !find_open(training, &history->open[i]);
    if (training->count + missing > GAUSSIAN_ROWS)
        thin_out(training);
    for (size_t i = first; i < history->open_count; i++)
        if (!find_open(training, &history->open[i]))
            training->rows[training->count++] =
                (struct proposal){.point = history->open[i], .time_us = NAN};
}

/* This is the normal quantile, by Tukey's lambda approximation, which is good to 1%. */
float training_set_target(double beaten, double tied_share)
{
    double share = fmax(beaten, tied_share);
    return (float)(4.91 * (pow(share, 0.14) - pow(1 - share, 0.14)));
}

/* Ranks, unlike times, are not swayed by a config that is 100 times too slow, and they give a
 * failure a place. Equal times share a rank. */
static void rank_targets(const struct training_set *training, double tied_share, float *targets)
{
    for (size_t row = 0; row < training->count; row++)
        targets[row] = NAN;
    for (size_t first = 0, end = 0; first < training->reported; first = end) {
        double time_us = training->rows[training->fastest[first]].time_us;
        while (end < training->reported &&
               training->rows[training->fastest[end]].time_us == time_us)
            end++;
        double beaten = 1 - (double)(first + end) / (double)(2 * training->reported);
        for (size_t i = first; i < end; i++)
            targets[training->fastest[i]] = training_set_target(beaten, tied_share);
    }
}

/* Says whether, of the pairs of this search's own trials, the prior has more in the wrong order
 * than in the right. */
static bool prior_is_refuted(const struct training_set *training)
{
    const float *priors = training->gaussian.priors;
    int lead = 0;
    if (training->reported < FEWEST_TO_REFUTE || training->reported > MOST_TO_REFUTE)
        return false;
    for (size_t i = 0; i < training->reported; i++) {
        for (size_t j = i + 1; j < training->reported; j++) {
            size_t fast = training->fastest[i], slow = training->fastest[j];
            if (training->rows[fast].time_us < training->rows[slow].time_us)
                lead += (priors[fast] > priors[slow]) - (priors[fast] < priors[slow]);
        }
    }
    return lead < 0;
}

bool training_set_update(struct training_set *training, const struct subspace_history *history,
                         double tied_share)
{
    struct gaussian *gaussian = &training->gaussian;
    read_reports(training, history);
    read_open(training, history);
    bool afresh = gaussian->count == 0 || training->count > gaussian->count + MAX_NEW_ROWS;
    while (gaussian->count < training->count) {
        const struct point *point = &training->rows[gaussian->count].point;
        gaussian_add(gaussian, point, training_set_prior_at(training, point));
    }
    float targets[GAUSSIAN_ROWS];
    sort_reported(training);
    if (training->prior && prior_is_refuted(training)) {
        training->prior = NULL;
        gaussian_clear(gaussian);
        for (size_t row = 0; row < training->count; row++)
            gaussian_add(gaussian, &training->rows[row].point, 0);
        afresh = true;
    }
    rank_targets(training, tied_share, targets);
    gaussian_fit(gaussian, targets);
    return afresh;
}
