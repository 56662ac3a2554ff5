#include "tuner/search/bounded_space.h"

#include <math.h>

/* A test takes about 100 ns. */
enum { COUNTING_TESTS = 6000, SAMPLING_TESTS = 4000 };

static bool allows(void *rules, const struct point *point, size_t axis)
{
    struct meter *meter = rules;
    const struct space *space = meter->space;
    if (--meter->tests_left % TESTS_PER_LOOK == 0 && time_limit_passed(&space->limit))
        meter->tests_left = 0;
    return meter->tests_left > 0 && (!space->allows || space->allows(space->rules, point, axis));
}

void meter_start(struct meter *meter, const struct space *space, long tests)
{
    *meter = (struct meter){*space, space, tests};
    meter->view.allows = allows;
    meter->view.rules = meter;
}

double meter_space_size(const struct space *space, struct rng *rng)
{
    if (!space->allows)
        return space_grid_size(space);
    struct meter meter;
    meter_start(&meter, space, COUNTING_TESTS);
    double counted = (double)space_count(&meter.view, COUNTING_TESTS);
    if (meter.tests_left > 0)
        return counted;
    double draws = 0;
    double legal = 0;
    meter_start(&meter, space, SAMPLING_TESTS);
    while (meter.tests_left > MAX_KNOBS) {
        struct point point = {0};
        for (size_t axis = 0; axis < space->axis_count; axis++)
            point.at[axis] = (uint16_t)rng_below(rng, space->axes[axis].count);
        legal += space_allows(&meter.view, &point);
        draws++;
    }
    return fmax(counted, space_grid_size(space) * (legal + 1) / (draws + 1));
}
