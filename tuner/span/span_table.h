/* The table that a span's tuning fills in: a row for each shape, a column for each candidate, and
 * their times. What is decided from it is here too: which candidates to keep, and the selector.
 *
 * A candidate's loss on a shape is its time over the best in that row, less 1. The times in a row
 * were taken side by side, and no two rows are compared, so the machine's drift cancels. */
#pragma once

#include "tuner/span/selector.h"

enum { MAX_COLUMNS = 64, MAX_DRAWN_SHAPES = 512 };

/* A set of columns, with a bit for each. */
typedef uint64_t column_set;

static inline column_set column_bit(size_t column)
{
    return UINT64_C(1) << column;
}

struct span_row {
    struct problem shape;
    double weight;
    bool is_held_out; /* It only tests the selector. */
    bool is_unusable; /* The op cannot take this shape. */
    column_set legal; /* the candidates whose constraints hold */
    column_set timed; /* those that have a time */
    struct estimate time_us[MAX_COLUMNS];
    uint16_t samples[MAX_COLUMNS];
};

struct span_table {
    struct problem span;
    struct span_row *rows; /* The request's own shapes come first, in its order. */
    size_t row_count;
    struct candidate candidates[MAX_COLUMNS];
    size_t column_count;
};

/* Makes the rows: the listed shapes, which `weights` may weigh, and others that are drawn from the
 * span. Up to `held_out` of those are held out. The rows live in the arena. */
bool span_table_open(struct span_table *table, const struct problem *listed, const double *weights,
                     size_t count, size_t held_out, uint64_t seed, struct arena *arena,
                     struct error *error);

/* Picks up to `most` rows that stand for all, the weightiest first, and gives the share of the
 * weight that lies nearest to each. Returns how many there are. */
size_t span_table_medoids(const struct span_table *table, size_t most, size_t *rows,
                          double *shares);

/* The weighted mean loss if each row that has timed all of its legal `among` took its best of
 * `set`. */
double span_table_loss(const struct span_table *table, column_set set, column_set among);

/* Picks a few of `among` that are together nearly as fast as all, and legal wherever any is. */
column_set span_table_choose(const struct span_table *table, column_set among);

/* Fits a selector to the rows that have timed the chosen candidates, of which there is at least
 * one. `columns` gets the column of each of its candidates. */
bool span_table_fit(const struct span_table *table, column_set chosen, struct arena *arena,
                    struct selector *selector, size_t *columns, struct error *error);

/* The column that a selector gives a row, or MAX_COLUMNS if none of `among` is legal. */
size_t span_table_pick(const struct span_row *row, const struct selector *selector,
                       const size_t *columns, column_set among);

/* The columns that are not libraries. Only those can be exported. */
column_set span_table_own(const struct span_table *table);

/* The row's best time among some columns, or INFINITY. */
double span_row_best_us(const struct span_row *row, column_set among);

/* Whether the row has a time for some of these, and for all of them that are legal. */
static inline bool span_row_is_timed(const struct span_row *row, column_set columns)
{
    return !row->is_held_out && row->timed & columns && !(columns & row->legal & ~row->timed);
}
