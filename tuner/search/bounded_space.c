#include "tuner/search/bounded_space.h"

#include <math.h>

/* A test takes about 100 ns. */
enum { COUNTING_TESTS = 6000, SAMPLING_TESTS = 4000 };

static bool allows(void *rules, const struct point *point, size_t axis)
{
    struct bounded_space *bounded = rules;
    const struct space *space = bounded->space;
    if (--bounded->tests_left % TESTS_PER_CLOCK_READ == 0 && time_limit_passed(&space->limit))
        bounded->tests_left = 0;
    return bounded->tests_left > 0 && (!space->allows || space->allows(space->rules, point, axis));
}

void bounded_space_start(struct bounded_space *bounded, const struct space *space, long tests)
{
    *bounded = (struct bounded_space){*space, space, tests};
    bounded->view.allows = allows;
    bounded->view.rules = bounded;
}

double bounded_space_count(const struct space *space, struct rng *rng)
{
    if (!space->allows)
        return space_grid_size(space);
    struct bounded_space bounded;
    bounded_space_start(&bounded, space, COUNTING_TESTS);
    double counted = (double)space_count(&bounded.view, COUNTING_TESTS);
    if (bounded.tests_left > 0)
        return counted;
    double draws = 0;
    double legal = 0;
    bounded_space_start(&bounded, space, SAMPLING_TESTS);
    while (bounded.tests_left > MAX_KNOBS) {
        struct point point = {0};
        for (size_t axis = 0; axis < space->axis_count; axis++)
            point.at[axis] = (uint16_t)rng_below(rng, space->axes[axis].count);
        legal += space_allows(&bounded.view, &point);
        draws++;
    }
    return fmax(counted, space_grid_size(space) * (legal + 1) / (draws + 1));
}
