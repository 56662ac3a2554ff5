/* The shapes of a span that are worth timing. */
#include <math.h>
#include <sys/param.h>

#include "tuner/base/rng.h"
#include "tuner/span/span_table.h"

enum { DRAWS_PER_SHAPE = 8, MOST_MEDOID_ROWS = 768 };

/* Where the request weighs its shapes, those in between get this share of the weight together. */
static const double unlisted_share = 0.15;

static int64_t greatest_common_divisor(int64_t a, int64_t b)
{
    return b ? greatest_common_divisor(b, a % b) : a;
}

/* Most shapes are drawn evenly in the logarithms of their dims, as sizes in programs are. A fourth
 * are drawn evenly in the dims themselves, as the large ones take most of the time. Another fourth
 * are multiples of what divides all the listed sizes, which a kernel's constraints may ask for. */
static struct problem draw_shape(const struct problem *span, const int64_t *divisors, size_t turn,
                                 struct rng *rng)
{
    int64_t dims[MAX_DIMS] = {0};
    for (size_t i = 0; i < span->op->dim_count; i++) {
        double least = (double)problem_least(span, i), end = (double)span->dims[i] + 1,
               at = rng_real(rng);
        dims[i] = MIN(span->dims[i], (int64_t)(turn % 4 == 0 ? least + at * (end - least)
                                                             : least * pow(end / least, at)));
        dims[i] -= turn % 4 == 1 && divisors[i] > 1 ? dims[i] % divisors[i] : 0;
    }
    return problem_in_span(span, dims);
}

static bool has_shape(const struct span_table *table, const struct problem *shape)
{
    for (size_t i = 0; i < table->row_count; i++)
        if (problem_equal(&table->rows[i].shape, shape))
            return true;
    return false;
}

bool span_table_open(struct span_table *table, const struct problem *listed, const double *weights,
                     size_t count, size_t held_out, uint64_t seed, struct arena *arena,
                     struct error *error)
{
    int64_t divisors[MAX_DIMS] = {0};
    double most_effort = 0, listed_weight = 0;
    if (!(table->rows = arena_array(arena, count + MAX_DRAWN_SHAPES, sizeof *table->rows, error)))
        return false;
    for (; table->row_count < count; table->row_count++) {
        struct span_row *row = &table->rows[table->row_count];
        row->shape = problem_in_span(&table->span, listed[table->row_count].dims);
        listed_weight += row->weight = weights ? weights[table->row_count] : 1;
        most_effort = fmax(most_effort, problem_effort(&row->shape));
        for (size_t i = 0; i < table->span.op->dim_count; i++)
            divisors[i] = greatest_common_divisor(row->shape.dims[i], divisors[i]);
    }
    /* A corner of the span can be far larger than any shape that the request has room for. */
    struct rng rng = {seed};
    for (size_t turn = 0; turn < DRAWS_PER_SHAPE * (size_t)MAX_DRAWN_SHAPES &&
                          table->row_count < count + MAX_DRAWN_SHAPES;
         turn++) {
        struct problem shape = draw_shape(&table->span, divisors, turn, &rng);
        if (problem_effort(&shape) <= most_effort && !has_shape(table, &shape))
            table->rows[table->row_count++].shape = shape;
    }
    size_t drawn = table->row_count - count;
    for (size_t i = 0; i < drawn; i++) {
        table->rows[count + i].weight =
            weights ? unlisted_share * listed_weight / (double)drawn : 1;
        table->rows[count + i].is_held_out = i < MIN(held_out, (drawn + 3) / 4);
    }
    return true;
}

/* It is greedy: each pick is the row that most lessens the weighted sum of the squared distances to
 * the nearest pick. In a very long table, the weightiest of each few rows stands for them all. */
size_t span_table_medoids(const struct span_table *table, size_t most, size_t *rows, double *shares)
{
    size_t step = table->row_count / MOST_MEDOID_ROWS + 1, count = 0, picks = 0;
    struct {
        const struct span_row *row;
        double logs[MAX_DIMS], weight, distance;
        size_t pick;
    } points[MOST_MEDOID_ROWS];
    for (size_t i = 0; i < table->row_count; i += step) {
        const struct span_row *weightiest = NULL;
        points[count].weight = 0;
        for (const struct span_row *row = table->rows + i;
             row < table->rows + MIN(i + step, table->row_count); row++) {
            if (row->is_held_out)
                continue;
            points[count].weight += row->weight;
            weightiest = !weightiest || row->weight > weightiest->weight ? row : weightiest;
        }
        if (!(points[count].row = weightiest))
            continue;
        for (size_t dim = 0; dim < table->span.op->dim_count; dim++)
            points[count].logs[dim] = log2((double)weightiest->shape.dims[dim]);
        points[count].pick = 0;
        points[count++].distance = 1e6;
    }
    for (; picks < most; picks++) {
        size_t best = count;
        double most_gain = 0;
        for (size_t i = 0; i < count; i++) {
            double gain = 0;
            for (size_t j = 0; j < count; j++) {
                double distance = 0;
                for (size_t dim = 0; dim < table->span.op->dim_count; dim++)
                    distance += (points[i].logs[dim] - points[j].logs[dim]) *
                                (points[i].logs[dim] - points[j].logs[dim]);
                gain += distance < points[j].distance
                            ? points[j].weight * (points[j].distance - distance)
                            : 0;
            }
            best = gain > most_gain ? i : best;
            most_gain = gain > most_gain ? gain : most_gain;
        }
        if (best == count)
            break;
        rows[picks] = (size_t)(points[best].row - table->rows);
        for (size_t j = 0; j < count; j++) {
            double distance =
                problem_squared_distance(&points[best].row->shape, points[j].row->shape.dims);
            points[j].pick = distance < points[j].distance ? picks : points[j].pick;
            points[j].distance = fmin(points[j].distance, distance - 1e-9);
        }
    }
    double total = 0;
    memset(shares, 0, most * sizeof *shares);
    for (size_t j = 0; j < count; j++)
        total += points[j].weight;
    for (size_t j = 0; picks > 0 && j < count; j++)
        shares[points[j].pick] += points[j].weight / total;
    return picks;
}
