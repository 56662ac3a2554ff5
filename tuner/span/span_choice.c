/* The choice of a few candidates that cover a span. */
#include <math.h>

#include "tuner/span/span_table.h"

/* Each candidate costs the compiler of an exported file about a second. */
enum {
    MOST_OWN_FOR_ONE_DIM = 8,
    MORE_FOR_EACH_DIM = 2,
    MOST_OWN = 13,
    MOST_LIBRARIES = MAX_SELECTED - MOST_OWN
};

/* A candidate is kept if it takes this much off the mean of the loss plus its square. The square
 * makes one bad shape count for more than many that are a little off. */
static const double least_gain = 0.002;
/* This is the loss on a shape that has no legal candidate, which is left to an untuned kernel. */
static const double uncovered_loss = 2;

column_set span_table_own(const struct span_table *table)
{
    column_set own = 0;
    for (size_t i = 0; i < table->column_count; i++)
        own |= table->candidates[i].kernel->library ? 0 : column_bit(i);
    return own;
}

double span_row_best_us(const struct span_row *row, column_set among)
{
    double best_us = INFINITY;
    for (column_set left = row->timed & among; left; left &= left - 1)
        best_us = fmin(best_us, row->time_us[__builtin_ctzll(left)].median);
    return best_us;
}

double span_table_loss(const struct span_table *table, column_set set, column_set among)
{
    double loss = 0, weight = 0, uncovered = 0, all_weight = 0;
    for (const struct span_row *row = table->rows; row < table->rows + table->row_count; row++) {
        if (row->is_unusable || !(row->legal & among))
            continue;
        all_weight += row->weight;
        uncovered += row->legal & set ? 0 : row->weight;
        if (!span_row_is_timed(row, among))
            continue;
        double own =
            fmin(span_row_best_us(row, set) / span_row_best_us(row, among) - 1, uncovered_loss);
        loss += row->weight * (own + own * own);
        weight += row->weight;
    }
    return (weight > 0 ? loss / weight : 0) +
           (uncovered > 0 ? least_gain + uncovered_loss * uncovered / all_weight : 0);
}

/* Returns the set with the one change, of those columns, that gives the least loss. */
static column_set best_change(const struct span_table *table, column_set set, column_set changes,
                              column_set among)
{
    column_set best = set;
    double least = INFINITY;
    for (; changes; changes &= changes - 1) {
        column_set changed = set ^ column_bit((size_t)__builtin_ctzll(changes));
        double loss = span_table_loss(table, changed, among);
        best = loss < least ? changed : best;
        least = fmin(least, loss);
    }
    return best;
}

/* Adds the most useful of `offered`, one by one. An early pick that later ones have made idle is
 * taken out again, which also makes room. */
static column_set grow(const struct span_table *table, column_set set, column_set offered,
                       column_set among, int most)
{
    for (int turn = 0; turn < MAX_COLUMNS; turn++) {
        double loss = span_table_loss(table, set, among);
        column_set more = best_change(table, set, offered & ~set, among);
        if (more == set || (set && span_table_loss(table, more, among) > loss - least_gain))
            break;
        column_set fewer = best_change(table, more, more & offered, among);
        bool is_full = __builtin_popcountll(more & offered) > most;
        if (is_full && fewer == set)
            break;
        bool is_idle = fewer && span_table_loss(table, fewer, among) <
                                    span_table_loss(table, more, among) + least_gain / 2;
        set = is_full || is_idle ? fewer : more;
    }
    return set;
}

/* An exported file has no libraries, so the others must cover the span by themselves. */
column_set span_table_choose(const struct span_table *table, column_set among)
{
    column_set own = among & span_table_own(table);
    int most = MOST_OWN_FOR_ONE_DIM +
               MORE_FOR_EACH_DIM * (__builtin_popcount(table->rows->shape.varying) - 1);
    column_set chosen = grow(table, 0, own, own, most < MOST_OWN ? most : MOST_OWN);
    return grow(table, chosen, among & ~own, among, MOST_LIBRARIES);
}
