/* search-pace: prints the processor time that `auto` takes to choose a candidate, over 2,100 trials
 * in batches of four, in large spaces whose rules take about 100 ns a test. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tuner/search/strategy.h"

enum { TRIALS = 2100, LAST = 100, BATCH = 4, RULE_ROUNDS = 40, MOST_VALUES = 1000 };

struct shape {
    const char *name;
    size_t knobs;
    size_t values;
    uint64_t one_in; /* each knob's rule refuses one value in this many */
};

static const struct shape shapes[] = {
    {"10^12 configs, 12 knobs, 28% legal", 12, 10, 10},
    {"10^12 configs, 12 knobs, 0.02% legal", 12, 10, 2},
    {"10^12 configs, 4 knobs, 66% legal", 4, MOST_VALUES, 10},
    {"10^32 configs, 32 knobs, 3% legal", MAX_KNOBS, 10, 10},
};

static bool allows(void *rules, const struct point *point, size_t axis)
{
    const struct shape *shape = rules;
    struct rng rng = {axis << 32 | (size_t)point->at[axis / 2] << 16 | point->at[axis]};
    for (int i = 0; i < RULE_ROUNDS; i++)
        rng.state = rng_next(&rng);
    return rng.state % shape->one_in != 0;
}

static bool never_built(void *context, const struct proposal *proposal)
{
    (void)context, (void)proposal;
    return false;
}

static double processor_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static struct proposal observe(const struct shape *shape, const struct point *point,
                               struct rng *rng)
{
    double time_us = 1 + 0.05 * rng_real(rng);
    for (size_t axis = 0; axis < shape->knobs; axis++)
        time_us *= 1 + pow(point->at[axis] / (double)shape->values - 0.3, 2);
    return (struct proposal){0, *point, time_us, .trial_s = 0.1, .build_s = 0.2};
}

static bool run(struct search *search, const struct shape *shape, double *took_ms,
                struct error *error)
{
    struct rng rng = {2};
    struct proposal batch[BATCH];
    for (size_t trial = 0; trial < TRIALS; trial++) {
        struct allowance left = {(double)(TRIALS - trial), 1e4};
        double start_ms = processor_ms();
        if (search_propose(search, left, &batch[trial % BATCH], error) != SEARCH_PROPOSED)
            return false;
        took_ms[trial] = processor_ms() - start_ms;
        for (size_t i = 0; i < BATCH && (trial + 1) % BATCH == 0; i++) {
            struct proposal observation = observe(shape, &batch[i].point, &rng);
            if (!search_report(search, &observation, error))
                return false;
        }
    }
    return true;
}

static void print_row(const struct shape *shape, const double *took_ms)
{
    double total_ms = 0;
    double last_ms = 0;
    double worst_ms = 0;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        total_ms += took_ms[trial];
        last_ms += trial >= TRIALS - LAST ? took_ms[trial] : 0;
        worst_ms = fmax(worst_ms, took_ms[trial]);
    }
    printf("| %s | %.2f | %.2f | %.2f |\n", shape->name, total_ms / TRIALS, last_ms / LAST,
           worst_ms);
}

static bool measure(struct shape shape, const struct value *values, struct error *error)
{
    struct space space = {.axis_count = shape.knobs, .allows = allows, .rules = &shape};
    for (size_t axis = 0; axis < shape.knobs; axis++)
        space.axes[axis] = (struct axis){values, shape.values, .runtime = axis % 2};
    struct search_options options = {strategies[0], .seed = 1, .is_built = never_built};
    struct search *search = search_create(&options, &(struct search_space){&space, NULL}, 1, error);
    double took_ms[TRIALS];
    bool good = search && run(search, &shape, took_ms, error);
    search_free(search);
    if (good)
        print_row(&shape, took_ms);
    return good;
}

int main(void)
{
    struct value values[MOST_VALUES] = {0};
    for (size_t at = 0; at < MOST_VALUES; at++)
        values[at].number = (int64_t)at + 1;
    puts("| ms per proposal | mean | after 2,000 trials | worst |\n| --- | --- | --- | --- |");
    struct error error = {.message = "the search ended early"};
    for (size_t i = 0; i < LENGTH(shapes); i++) {
        if (!measure(shapes[i], values, &error)) {
            fprintf(stderr, "search-pace: %s\n", error.message);
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
