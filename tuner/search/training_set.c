#include "tuner/search/training_set.h"

#include <math.h>
#include <stdlib.h>

enum {
    KEPT_FASTEST = 80,
    KEPT_OTHERS = 64,
    MAX_OPEN = 64,    /* of a larger batch, the model sees the latest */
    MAX_NEW_ROWS = 8, /* beyond these, it is quicker to start every forecast again */
};

static int compare_rows(const void *a, const void *b, void *rows)
{
    size_t left = *(const size_t *)a;
    size_t right = *(const size_t *)b;
    double left_us = ((const struct record_row *)rows)[left].time_us;
    double right_us = ((const struct record_row *)rows)[right].time_us;
    if (left_us != right_us)
        return left_us < right_us ? -1 : 1;
    return (left > right) - (left < right);
}

static void sort_reported(struct record *record)
{
    record->reported = 0;
    for (size_t row = 0; row < record->count; row++)
        if (!isnan(record->rows[row].time_us))
            record->fastest[record->reported++] = row;
    qsort_r(record->fastest, record->reported, sizeof *record->fastest, compare_rows, record->rows);
}

/* Open rows are dropped too: the trail still has them. */
static void thin_out(struct record *record)
{
    sort_reported(record);
    struct record_row kept[KEPT_FASTEST + KEPT_OTHERS];
    size_t count = record->reported < LENGTH(kept) ? record->reported : LENGTH(kept);
    for (size_t i = 0; i < count; i++) {
        size_t rank = i;
        if (i >= KEPT_FASTEST)
            rank += (i - KEPT_FASTEST) * (record->reported - count) / KEPT_OTHERS;
        kept[i] = record->rows[record->fastest[rank]];
    }
    memcpy(record->rows, kept, count * sizeof *kept);
    record->count = count;
    gaussian_clear(&record->gaussian);
}

static struct record_row *find_open(struct record *record, const struct point *point)
{
    for (size_t row = record->count; row-- > 0;)
        if (isnan(record->rows[row].time_us) && point_equal(&record->rows[row].point, point))
            return &record->rows[row];
    return NULL;
}

static void read_observations(struct record *record,
                              const struct subspace_history *subspace_history)
{
    for (; record->observations_read < subspace_history->observation_count;
         record->observations_read++) {
        const struct observation *seen = &subspace_history->observations[record->observations_read];
        struct record_row *row = find_open(record, &seen->point);
        if (!row && record->count == GAUSSIAN_ROWS)
            thin_out(record);
        if (!row)
            row = &record->rows[record->count++];
        *row = (struct record_row){seen->point, isnan(seen->time_us) ? INFINITY : seen->time_us};
    }
}

static void read_open(struct record *record, const struct subspace_history *subspace_history)
{
    size_t first =
        subspace_history->open_count > MAX_OPEN ? subspace_history->open_count - MAX_OPEN : 0;
    size_t missing = 0;
    for (size_t i = first; i < subspace_history->open_count; i++)
        missing += !find_open(record, &subspace_history->open[i]);
    if (record->count + missing > GAUSSIAN_ROWS)
        thin_out(record);
    for (size_t i = first; i < subspace_history->open_count; i++)
        if (!find_open(record, &subspace_history->open[i]))
            record->rows[record->count++] = (struct record_row){subspace_history->open[i], NAN};
}

/* Tukey's lambda approximation, good to 1%. */
static double normal_quantile(double share)
{
    return 4.91 * (pow(share, 0.14) - pow(1 - share, 0.14));
}

/* Ranks, unlike times, are not swayed by a config that is 100 times too slow, and they give a
 * failure a place. Equal times share a rank. */
static void rank_targets(const struct record *record, double tied_share, float *targets)
{
    for (size_t row = 0; row < record->count; row++)
        targets[row] = NAN;
    for (size_t first = 0, end = 0; first < record->reported; first = end) {
        double time_us = record->rows[record->fastest[first]].time_us;
        while (end < record->reported && record->rows[record->fastest[end]].time_us == time_us)
            end++;
        double beaten = 1 - (double)(first + end) / (double)(2 * record->reported);
        for (size_t i = first; i < end; i++)
            targets[record->fastest[i]] = (float)normal_quantile(fmax(beaten, tied_share));
    }
}

bool record_update(struct record *record, const struct subspace_history *subspace_history,
                   double tied_share)
{
    struct gaussian *gaussian = &record->gaussian;
    read_observations(record, subspace_history);
    read_open(record, subspace_history);
    bool afresh = gaussian->count == 0 || record->count > gaussian->count + MAX_NEW_ROWS;
    while (gaussian->count < record->count)
        gaussian_add(gaussian, &record->rows[gaussian->count].point);
    float targets[GAUSSIAN_ROWS];
    sort_reported(record);
    rank_targets(record, tied_share, targets);
    gaussian_fit(gaussian, targets);
    return afresh;
}
