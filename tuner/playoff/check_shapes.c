#include "tuner/playoff/check_shapes.h"

#include <sys/param.h>

/* Eight odd numbers in a row hold a multiple of 3, of 5 and of 7. */
enum { ODD_TRIES = 8 };

/* Gives a dim a size, if the candidate is then legal: alone, or with the dims that were tuned at
 * the same size, which a constraint may tie to it. */
static bool try_size(const struct candidate *candidate, const struct problem *tuned,
                     const struct facts *facts, size_t dim, int64_t size, struct problem *shape)
{
    struct problem tried = *shape;
    tried.dims[dim] = size;
    if (!candidate_is_legal(candidate, &tried, facts)) {
        for (size_t i = 0; i < tuned->op->dim_count; i++)
            if (tuned->dims[i] == tuned->dims[dim])
                tried.dims[i] = size;
        if (!candidate_is_legal(candidate, &tried, facts))
            return false;
    }
    *shape = tried;
    return true;
}

/* Moves the dims of the tuned shape towards the wanted ones, one by one. Each becomes an odd
 * multiple of the least power of two that is legal, so that it still leaves a remainder for any
 * wider tile. */
static struct problem legal_shape_near(const struct candidate *candidate,
                                       const struct problem *tuned, const struct facts *facts,
                                       const struct problem *wanted)
{
    if (candidate_is_legal(candidate, wanted, facts))
        return *wanted;
    struct problem shape = *tuned;
    for (size_t dim = 0; dim < tuned->op->dim_count; dim++) {
        int64_t most = MIN(MAX_DIM, MAX(tuned->dims[dim], wanted->dims[dim]) + 2 * ODD_TRIES);
        bool found = false;
        for (int64_t unit = 1; unit <= most && !found; unit *= 2) {
            int64_t size = (wanted->dims[dim] / unit | 1) * unit;
            for (int i = 0; i < ODD_TRIES && size <= most && !found; i++, size += 2 * unit)
                found = try_size(candidate, tuned, facts, dim, size, &shape);
        }
    }
    return shape;
}

struct problem shape_halved(const struct problem *tuned, double effort)
{
    struct problem shape = *tuned;
    while (problem_effort(&shape) > effort && problem_halve(&shape))
        continue;
    return shape;
}

struct problem shape_ragged(const struct candidate *candidate, const struct problem *tuned,
                            const struct facts *facts, double effort)
{
    static const int64_t excess[MAX_DIMS] = {3, 13, 7, 5, 11, 1, 9, 15};
    struct problem base = *tuned, ragged = *tuned;
    do {
        for (size_t i = 0; i < tuned->op->dim_count; i++)
            ragged.dims[i] = (base.dims[i] & ~INT64_C(1)) + excess[i];
    } while (problem_effort(&ragged) > effort && problem_halve(&base));
    return legal_shape_near(candidate, tuned, facts, &ragged);
}

struct problem shape_least(const struct candidate *candidate, const struct problem *tuned,
                           const struct facts *facts)
{
    struct problem least = *tuned;
    for (size_t i = 0; i < tuned->op->dim_count; i++)
        least.dims[i] = 1;
    return legal_shape_near(candidate, tuned, facts, &least);
}
