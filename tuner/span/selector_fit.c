/* Fits a selector's tree to a table of times. It is grown greedily, and then pruned to the tests
 * that gain more than noise would. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tuner/span/span_table.h"

enum { MOST_DEPTH = 6, MOST_CUTS = 32, MOST_FACTORS = 3 };
_Static_assert((2 << MOST_DEPTH) - 1 <= MAX_SELECTOR_NODES, "a full tree must fit");

/* A split is kept only if it lowers the mean loss by least_gain_of_a_row / rows + least_mean_gain.
 */
static const double least_gain_of_a_row = 0.05, least_mean_gain = 0.0005;
/* A library cannot be exported, so it comes first only where it is ahead by more than this. */
static const double library_handicap = 1.03;
/* No row may count for more than this, as one outlier would otherwise shape the tree. */
static const double most_loss = 1;

struct fitted_row {
    const struct span_row *row;
    double product; /* of the test in hand */
    unsigned timed; /* a bit for each of the selector's candidates */
    double loss[MAX_SELECTED];
};

struct tree_fit {
    struct selector *selector;
    unsigned varying, tested; /* the dims, and the candidates that the tests are fitted to */
    double least_gain;
};

/* Orders some candidates by their mean loss where they are legal, and returns the weighted loss of
 * the rows under that order. */
static double order_candidates(const struct fitted_row *rows, size_t count, unsigned candidates,
                               struct selector_node *leaf)
{
    double means[MAX_SELECTED], total = 0;
    *leaf = (struct selector_node){0};
    for (unsigned left = candidates; left; left &= left - 1) {
        int candidate = __builtin_ctz(left);
        double loss = 0, weight = 0;
        for (size_t i = 0; i < count; i++) {
            double own = rows[i].timed >> candidate & 1 ? rows[i].row->weight + 1e-9 : 0;
            loss += own * rows[i].loss[candidate];
            weight += own;
        }
        means[candidate] = weight > 0 ? loss / weight : (double)INFINITY;
        size_t place = leaf->order_count++;
        for (; place > 0 && means[leaf->order[place - 1]] > means[candidate]; place--)
            leaf->order[place] = leaf->order[place - 1];
        leaf->order[place] = (uint8_t)candidate;
    }
    for (size_t i = 0; i < count; i++) {
        size_t place = 0;
        while (place < leaf->order_count && !(rows[i].timed >> leaf->order[place] & 1))
            place++;
        total +=
            place < leaf->order_count ? rows[i].row->weight * rows[i].loss[leaf->order[place]] : 0;
    }
    return total;
}

static int by_product(const void *a, const void *b)
{
    double x = ((const struct fitted_row *)a)->product, y = ((const struct fitted_row *)b)->product;
    return (x > y) - (x < y);
}

static void sort_by_product(struct fitted_row *rows, size_t count, unsigned dims)
{
    for (size_t i = 0; i < count; i++)
        rows[i].product = selector_product(dims, rows[i].row->shape.dims);
    qsort(rows, count, sizeof *rows, by_product);
}

/* Finds the test that leaves the least loss, and returns how many rows take its first branch, or 0
 * if there is no test. The rows are left sorted for it. */
static size_t find_test(const struct tree_fit *fit, struct fitted_row *rows, size_t count,
                        struct selector_node *test)
{
    double least = INFINITY;
    size_t best = 0, step = count / MOST_CUTS + 1;
    struct selector_node leaf;
    for (unsigned dims = 1; dims <= fit->varying; dims++) {
        if (dims & ~fit->varying ||
            (__builtin_popcount(dims) > MOST_FACTORS && dims != fit->varying))
            continue;
        sort_by_product(rows, count, dims);
        for (size_t cut = 1, last = 0; cut < count && rows[cut].product < 0x1p53; cut++) {
            if (rows[cut - 1].product == rows[cut].product || cut < last + step)
                continue;
            last = cut;
            double loss = order_candidates(rows, cut, fit->tested, &leaf) +
                          order_candidates(rows + cut, count - cut, fit->tested, &leaf);
            if (loss >= least)
                continue;
            least = loss;
            best = cut;
            double middle = floor(sqrt(rows[cut - 1].product * rows[cut].product));
            *test = (struct selector_node){
                dims, .at_most = (int64_t)fmax(rows[cut - 1].product,
                                               fmin(middle, rows[cut].product - 1))};
        }
    }
    if (best > 0)
        sort_by_product(rows, count, test->dims);
    return best;
}

/* Appends the tree of these rows, and returns its loss, with `least_gain` for each test. */
static double grow_tree(const struct tree_fit *fit, struct fitted_row *rows, size_t count,
                        int depth)
{
    struct selector *selector = fit->selector;
    size_t index = selector->node_count++;
    struct selector_node *node = &selector->nodes[index], leaf;
    double leaf_loss = order_candidates(rows, count, fit->tested, &leaf);
    size_t cut =
        depth < MOST_DEPTH && leaf_loss > fit->least_gain ? find_test(fit, rows, count, node) : 0;
    if (cut > 0) {
        double loss = fit->least_gain + grow_tree(fit, rows, cut, depth + 1);
        node->above = selector->node_count;
        loss += grow_tree(fit, rows + cut, count - cut, depth + 1);
        if (loss < leaf_loss)
            return loss;
    }
    selector->node_count = index + 1;
    order_candidates(rows, count, (1U << selector->candidate_count) - 1, node);
    return leaf_loss;
}

size_t span_table_pick(const struct span_row *row, const struct selector *selector,
                       const size_t *columns, column_set among)
{
    const struct selector_node *leaf = selector_leaf(selector, &row->shape);
    for (size_t i = 0; i < leaf->order_count; i++)
        if (columns[leaf->order[i]] < MAX_COLUMNS &&
            row->legal & among & column_bit(columns[leaf->order[i]]))
            return columns[leaf->order[i]];
    return MAX_COLUMNS;
}

static struct fitted_row fit_row(const struct span_table *table, const struct span_row *row,
                                 column_set tested, const size_t *columns, size_t count)
{
    struct fitted_row fitted = {.row = row};
    double best_us = span_row_best_us(row, tested);
    for (size_t i = 0; i < count; i++) {
        if (!(row->timed & column_bit(columns[i])))
            continue;
        double handicap = table->candidates[columns[i]].kernel->library ? library_handicap : 1;
        double loss = fmin(handicap *
                                   (row->time_us[columns[i]].median +
                                    candidate_thread_margin_us(&table->candidates[columns[i]])) /
                                   best_us -
                               1,
                           most_loss);
        fitted.timed |= 1U << i;
        fitted.loss[i] = loss + (loss > 0 ? loss * loss : 0);
    }
    return fitted;
}

/* Keeps the timings of what the selector picks, with libraries and without, and one of each other
 * candidate. Of very many rows it keeps evenly spaced ones. */
static void keep_timings(const struct span_table *table, const struct fitted_row *rows,
                         size_t count, struct selector *selector, const size_t *columns)
{
    size_t step = 2 * count / (MAX_SELECTOR_TIMINGS - 2 * MAX_SELECTED) + 1;
    unsigned kept = 0;
    for (int is_last_pass = 0; is_last_pass <= 1; is_last_pass++) {
        for (size_t i = 0; i < count; i += is_last_pass ? 1 : step) {
            const struct span_row *row = rows[i].row;
            size_t first = span_table_pick(row, selector, columns, ~(column_set)0);
            size_t first_own = span_table_pick(row, selector, columns, span_table_own(table));
            for (size_t each = 0; each < selector->candidate_count; each++) {
                size_t column = columns[each];
                if (!(rows[i].timed >> each & 1) ||
                    (is_last_pass ? kept >> each & 1 : column != first && column != first_own))
                    continue;
                struct selector_timing *timing = &selector->timings[selector->timing_count++];
                *timing = (struct selector_timing){each, .time_us = row->time_us[column],
                                                   .samples = row->samples[column]};
                memcpy(timing->dims, row->shape.dims, sizeof timing->dims);
                kept |= 1U << each;
            }
        }
    }
}

bool span_table_fit(const struct span_table *table, column_set chosen, struct arena *arena,
                    struct selector *selector, size_t *columns, struct error *error)
{
    struct fitted_row *rows = arena_array(arena, table->row_count, sizeof *rows, error);
    *selector = (struct selector){
        .candidates = arena_array(arena, MAX_SELECTED, sizeof(struct candidate), error),
        .nodes = arena_array(arena, MAX_SELECTOR_NODES, sizeof(struct selector_node), error),
        .timings = arena_array(arena, MAX_SELECTOR_TIMINGS, sizeof(struct selector_timing), error)};
    if (!rows || !selector->candidates || !selector->nodes || !selector->timings)
        return false;
    column_set timed = 0, own = chosen & span_table_own(table), tested = own ? own : chosen;
    for (size_t i = 0; i < table->row_count; i++)
        timed |= span_row_is_timed(&table->rows[i], chosen) ? table->rows[i].timed & chosen : 0;
    struct tree_fit fit = {selector, .varying = table->rows->shape.varying};
    for (; timed; timed &= timed - 1) {
        size_t index = selector->candidate_count++,
               column = columns[index] = (size_t)__builtin_ctzll(timed);
        selector->candidates[index] = table->candidates[column];
        text_copy(selector->kernel_names[index], NAME_SIZE, table->candidates[column].kernel->name);
        fit.tested |= 1U << index;
    }
    size_t count = 0;
    double weight = 0;
    for (const struct span_row *row = table->rows; row < table->rows + table->row_count; row++) {
        if (!span_row_is_timed(row, chosen))
            continue;
        rows[count++] = fit_row(table, row, row->timed & tested ? tested : chosen, columns,
                                selector->candidate_count);
        weight += row->weight;
    }
    for (size_t i = 0; own && i < selector->candidate_count; i++)
        fit.tested &= own & column_bit(columns[i]) ? ~0U : ~(1U << i);
    fit.least_gain = weight * (least_gain_of_a_row / (double)count + least_mean_gain);
    grow_tree(&fit, rows, count, 0);
    keep_timings(table, rows, count, selector, columns);
    return true;
}
