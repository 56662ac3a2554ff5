#include "tuner/catalog/example_problem.h"

#include <stdlib.h>

#include "tuner/base/clock.h"
#include "tuner/catalog/kernel_space.h"

enum { MAX_SIZES = 128, MAX_DRAWS = 4000 };

static const double searching_s = 0.2;
static const int64_t usual_sizes[] = {1024, 64, 8, 1, 1 << 14, 1 << 20, 1 << 26, 5040, 1001};

struct sizes {
    int64_t items[MAX_SIZES];
    size_t count;
};

/* Each number in the text, and its neighbours, one of which meets a strict comparison. */
static void add_numbers(struct sizes *sizes, const char *text)
{
    while (*(text += strcspn(text, "123456789"))) {
        char *end = NULL;
        int64_t number = strtoll(text, &end, 10);
        for (int step = -1; step <= 1 && number < MAX_DIM && sizes->count < MAX_SIZES; step++)
            if (number + step > 0)
                sizes->items[sizes->count++] = number + step;
        text = end;
    }
}

static void give_usual(struct problem *problem, int64_t size)
{
    for (size_t i = 0; i < problem->op->dim_count; i++)
        problem->dims[i] = problem->op->dims[i].fallback ? 0 : size;
}

static void give_drawn(struct problem *problem, const struct sizes *sizes, struct rng *rng)
{
    const struct op *op = problem->op;
    for (size_t i = 0; i < op->dim_count; i++)
        problem->dims[i] = sizes->items[rng_below(rng, sizes->count)];
    for (size_t i = 0; i < op->option_count; i++)
        if (rng_below(rng, 2))
            problem->options[i] = op->options[i].is_boolean || rng_below(rng, 8) == 0
                                      ? !problem->options[i]
                                      : sizes->items[rng_below(rng, sizes->count)];
}

static bool configure(const struct kernel *kernel, const struct facts *facts,
                      struct example_problem *example_problem, struct error *error)
{
    struct kernel_space *space =
        problem_complete(&example_problem->problem, error)
            ? kernel_space_create(kernel, &example_problem->problem, facts, NULL, error)
            : NULL;
    if (!space)
        return false;
    kernel_space_candidate(space, &space->default_point, &example_problem->candidate);
    kernel_space_free(space);
    return true;
}

bool example_problem_find(const struct kernel *kernel, enum type dtype, const struct facts *facts,
                          struct example_problem *example_problem, struct error *error)
{
    struct sizes sizes = {.count = LENGTH(usual_sizes)};
    memcpy(sizes.items, usual_sizes, sizeof usual_sizes);
    for (size_t i = 0; i < kernel->constraint_count; i++)
        add_numbers(&sizes, expr_text(kernel->constraints[i]));
    struct rng rng = {1};
    struct error later;
    double end_at_s = clock_monotonic_s() + searching_s;
    for (size_t draw = 0; draw < MAX_DRAWS; draw++) {
        example_problem->problem = problem_of(kernel->op, dtype);
        if (draw < sizes.count)
            give_usual(&example_problem->problem, sizes.items[draw]);
        else
            give_drawn(&example_problem->problem, &sizes, &rng);
        if (configure(kernel, facts, example_problem, draw == 0 ? error : &later))
            return true;
        if (draw >= LENGTH(usual_sizes) && clock_monotonic_s() > end_at_s)
            break;
    }
    return false;
}
