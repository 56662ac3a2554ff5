#include "tuner/catalog/example_problem.h"

#include <stdlib.h>

#include "tuner/base/clock.h"
#include "tuner/catalog/kernel_space.h"

enum { MAX_SIZES = 128, MAX_DRAWS = 4000 };

static const double searching_s = 0.2;
static const int64_t usual_sizes[] = {1024, 64, 8, 1, 1 << 14, 1 << 20, 1 << 26, 5040, 1001};

/* Adds each number in the text and its two neighbours, so that `n > 100` is met as well as `n ==
 * 100`. */
static void add_numbers(int64_t *sizes, size_t *count, const char *text)
{
    while (*(text += strcspn(text, "123456789"))) {
        char *end = NULL;
        int64_t number = strtoll(text, &end, 10);
        for (int step = -1; step <= 1 && number < MAX_DIM && *count < MAX_SIZES; step++)
            if (number + step > 0)
                sizes[(*count)++] = number + step;
        text = end;
    }
}

static void give_usual(struct problem *problem, int64_t size)
{
    for (size_t i = 0; i < problem->op->dim_count; i++)
        problem->dims[i] = problem->op->dims[i].fallback ? 0 : size;
}

static void give_drawn(struct problem *problem, const int64_t *sizes, size_t count, struct rng *rng)
{
    const struct op *op = problem->op;
    for (size_t i = 0; i < op->dim_count; i++)
        problem->dims[i] = sizes[rng_below(rng, count)];
    for (size_t i = 0; i < op->option_count; i++)
        if (rng_below(rng, 2))
            problem->options[i] = op->options[i].is_boolean || rng_below(rng, 8) == 0
                                      ? !problem->options[i]
                                      : sizes[rng_below(rng, count)];
}

static bool configure(const struct kernel *kernel, const struct facts *facts,
                      struct example_problem *example, struct error *error)
{
    struct kernel_space *space =
        problem_complete(&example->problem, error)
            ? kernel_space_create(kernel, &example->problem, facts, NULL, error)
            : NULL;
    if (!space)
        return false;
    kernel_space_candidate(space, &space->default_point, &example->candidate);
    kernel_space_free(space);
    return true;
}

bool example_problem_find(const struct kernel *kernel, enum type dtype, const struct facts *facts,
                          struct example_problem *example, struct error *error)
{
    int64_t sizes[MAX_SIZES];
    size_t count = LENGTH(usual_sizes);
    memcpy(sizes, usual_sizes, sizeof usual_sizes);
    for (size_t i = 0; i < kernel->constraint_count; i++)
        add_numbers(sizes, &count, expr_text(kernel->constraints[i]));
    struct rng rng = {1};
    struct error later;
    double end_at_s = clock_monotonic_s() + searching_s;
    for (size_t draw = 0; draw < MAX_DRAWS; draw++) {
        example->problem = problem_of(kernel->op, dtype);
        if (draw < count)
            give_usual(&example->problem, sizes[draw]);
        else
            give_drawn(&example->problem, sizes, count, &rng);
        if (configure(kernel, facts, example, draw == 0 ? error : &later))
            return true;
        if (draw >= LENGTH(usual_sizes) && clock_monotonic_s() > end_at_s)
            break;
    }
    return false;
}
