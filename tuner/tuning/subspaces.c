#include "tuner/tuning/subspaces.h"

#include <stdlib.h>

#include "tuner/search/strategy.h"

static bool check_size(struct subspace_spaces *spaces, const struct tuning_plan *plan,
                       const struct kernel_space *space, struct error *error)
{
    if (!plan->strategy->lists_space || plan->max_trials <= (double)plan->max_listed_configs)
        return true;
    size_t count = space_count(&space->space, plan->max_listed_configs - spaces->configs);
    if (time_limit_passed(&spaces->limit)) /* The count was cut short, and shows nothing. */
        return true;
    spaces->configs += count;
    return spaces->configs <= plan->max_listed_configs ||
           fail(error, ERROR_LIMIT, "strategy",
                "\"%s\" may try at most %zu configs, and %s has up to %.3g: narrow it with "
                "\"knobs\", or leave \"strategy\" out",
                plan->strategy->name, plan->max_listed_configs, space->kernel->name,
                space_grid_size(&space->space));
}

/* Takes the space over. With NULL, the error says why there is none. */
static enum subspaces_result keep(struct subspace_spaces *spaces, const struct tuning_plan *plan,
                                  struct kernel_space *space, struct error *error)
{
    if (!space)
        return error->code == ERROR_SYSTEM ? SUBSPACES_FAILED : SUBSPACES_NONE;
    struct kernel_space **items =
        array_grow(spaces->items, spaces->count, sizeof(struct kernel_space *), error);
    if (!items) {
        kernel_space_free(space);
        return SUBSPACES_FAILED;
    }
    spaces->items = items;
    items[spaces->count++] = space;
    return check_size(spaces, plan, space, error) ? SUBSPACES_ADDED : SUBSPACES_FAILED;
}

static bool is_by(const struct tuning_plan *plan, const struct knob *knob)
{
    for (const char *const *name = plan->by; name && *name; name++)
        if (strcmp(*name, knob->name) == 0)
            return true;
    return false;
}

/* The part of `whole` in which the separate knobs have their `index`th combination of values. */
static struct kernel_space *part_of(const struct kernel_space *whole,
                                    const struct tuning_plan *plan, size_t index,
                                    struct error *error)
{
    const struct kernel *kernel = whole->kernel;
    struct override items[MAX_KNOBS];
    for (size_t i = kernel->knob_count; i-- > 0;) {
        const struct axis *axis = &whole->space.axes[i];
        items[i] = (struct override){.values = axis->values, .count = axis->count};
        text_copy(items[i].knob, sizeof items[i].knob, kernel->knobs[i].name);
        if (is_by(plan, &kernel->knobs[i])) {
            items[i].values += index % axis->count;
            items[i].count = 1;
            index /= axis->count;
        }
    }
    return kernel_space_create_within(kernel, &plan->context.task.problem, &plan->context.facts,
                                      &(struct overrides){items, kernel->knob_count},
                                      whole->space.limit, error);
}

enum subspaces_result subspace_spaces_add(struct subspace_spaces *spaces,
                                          const struct tuning_plan *plan,
                                          const struct kernel *kernel, struct error *error)
{
    struct kernel_space *whole =
        kernel_space_create_within(kernel, &plan->context.task.problem, &plan->context.facts,
                                   &plan->overrides, spaces->limit, error);
    double combinations = 1;
    for (size_t i = 0; whole && i < kernel->knob_count; i++)
        combinations *= is_by(plan, &kernel->knobs[i]) ? (double)whole->space.axes[i].count : 1;
    if (!whole || combinations == 1)
        return keep(spaces, plan, whole, error);
    bool ok =
        combinations <= MAX_BY_COMBINATIONS ||
        fail(error, ERROR_LIMIT, "by",
             "\"by\" gives %s %.0f combinations, and the limit is %d: narrow them with \"knobs\"",
             kernel->name, combinations, MAX_BY_COMBINATIONS);
    /* The whole has a legal config, so some part has; one that has none is left out. */
    for (size_t index = 0; ok && index < (size_t)combinations; index++)
        ok = keep(spaces, plan, part_of(whole, plan, index, error), error) != SUBSPACES_FAILED;
    kernel_space_free(whole);
    return ok ? SUBSPACES_ADDED : SUBSPACES_FAILED;
}

void subspace_spaces_limit(struct subspace_spaces *spaces, struct time_limit limit)
{
    for (size_t i = 0; i < spaces->count; i++)
        spaces->items[i]->space.limit = limit;
}

void subspace_spaces_free(struct subspace_spaces *spaces)
{
    for (size_t i = 0; i < spaces->count; i++)
        kernel_space_free(spaces->items[i]);
    free(spaces->items);
}

static bool is_overridden(const struct kernel *kernel, const struct overrides *overrides)
{
    for (size_t i = 0; i < overrides->count; i++)
        if (kernel_knob(kernel, overrides->items[i].knob))
            return true;
    return false;
}

bool tuning_plan_check(const struct tuning_plan *plan, const struct deadline *deadline,
                       struct error *error)
{
    struct subspace_spaces spaces = {.limit = {plan->context.clock, *deadline}};
    size_t uncounted = 0; /* spaces that say nothing of whether the overrides can be met */
    bool ok = true;
    for (int overridden = 0; overridden <= 1; overridden++) {
        size_t before = spaces.count;
        for (size_t i = 0; ok && i < plan->kernel_count; i++) {
            if (is_overridden(plan->kernels[i], &plan->overrides) != overridden)
                continue;
            uncounted = before;
            ok = subspace_spaces_add(&spaces, plan, plan->kernels[i], error) != SUBSPACES_FAILED;
        }
    }
    if (ok && spaces.count == uncounted && !time_limit_passed(&spaces.limit)) {
        error->code = ERROR_NOT_FOUND;
        ok = false;
    }
    subspace_spaces_free(&spaces);
    return ok;
}
