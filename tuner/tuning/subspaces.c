#include "tuner/tuning/subspaces.h"

#include <math.h>
#include <stdlib.h>

#include "tuner/search/strategy.h"

/* Each combination of one kernel has a model and a finalist of its own, so they must be few. */
enum { MAX_BY_COMBINATIONS = 256 };

static bool check_size(struct subspace_list *list, const struct tuning_plan *plan,
                       const struct kernel_space *space, struct error *error)
{
    if (!plan->strategy->lists_space || plan->max_trials <= (double)plan->max_listed_configs)
        return true;
    size_t count = space_count(&space->space, plan->max_listed_configs - list->configs);
    if (time_limit_passed(&list->limit)) /* The count was cut short, and shows nothing. */
        return true;
    list->configs += count;
    return list->configs <= plan->max_listed_configs ||
           fail(error, ERROR_LIMIT, "strategy",
                "\"%s\" may try at most %zu configs, and %s has up to %.3g: narrow it with "
                "\"knobs\", or leave \"strategy\" out",
                plan->strategy->name, plan->max_listed_configs, space->kernel->name,
                space_grid_size(&space->space));
}

/* Adds a space to the list, which then owns it. If `space` is NULL, the error says why. */
static enum subspaces_result keep(struct subspace_list *list, const struct tuning_plan *plan,
                                  struct kernel_space *space, struct error *error)
{
    if (!space)
        return error->code == ERROR_SYSTEM ? SUBSPACES_FAILED : SUBSPACES_NONE;
    if (!array_reserve(&list->items, list->count, error)) {
        kernel_space_free(space);
        return SUBSPACES_FAILED;
    }
    list->items[list->count++] = (struct subspace){space, .best_us = INFINITY};
    return check_size(list, plan, space, error) ? SUBSPACES_ADDED : SUBSPACES_FAILED;
}

static bool is_by(const struct tuning_plan *plan, const struct knob *knob)
{
    for (const char *const *name = plan->by; name && *name; name++)
        if (strcmp(*name, knob->name) == 0)
            return true;
    return false;
}

/* The part of `whole` in which the knobs of `by` have their `index`th combination of values. */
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

enum subspaces_result subspaces_add(struct subspace_list *list, const struct tuning_plan *plan,
                                    const struct kernel *kernel, struct error *error)
{
    struct kernel_space *whole =
        kernel_space_create_within(kernel, &plan->context.task.problem, &plan->context.facts,
                                   &plan->overrides, list->limit, error);
    double combinations = 1;
    for (size_t i = 0; whole && i < kernel->knob_count; i++)
        combinations *= is_by(plan, &kernel->knobs[i]) ? (double)whole->space.axes[i].count : 1;
    if (!whole || combinations == 1)
        return keep(list, plan, whole, error);
    bool ok =
        combinations <= MAX_BY_COMBINATIONS ||
        fail(error, ERROR_LIMIT, "by",
             "\"by\" gives %s %.0f combinations, and the limit is %d: narrow them with \"knobs\"",
             kernel->name, combinations, MAX_BY_COMBINATIONS);
    /* The whole has a legal config, so some part has; one that has none is left out. */
    for (size_t index = 0; ok && index < (size_t)combinations; index++)
        ok = keep(list, plan, part_of(whole, plan, index, error), error) != SUBSPACES_FAILED;
    kernel_space_free(whole);
    return ok ? SUBSPACES_ADDED : SUBSPACES_FAILED;
}

void subspaces_free(struct subspace_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        kernel_space_free(list->items[i].space);
    free(list->items);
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
    struct subspace_list list = {.limit = {plan->context.clock, *deadline}};
    size_t uncounted = 0; /* spaces that say nothing of whether the overrides can be met */
    bool ok = true;
    for (int overridden = 0; overridden <= 1; overridden++) {
        size_t before = list.count;
        for (size_t i = 0; ok && i < plan->kernel_count; i++) {
            if (is_overridden(plan->kernels[i], &plan->overrides) != overridden)
                continue;
            uncounted = before;
            ok = subspaces_add(&list, plan, plan->kernels[i], error) != SUBSPACES_FAILED;
        }
    }
    if (ok && list.count == uncounted && !time_limit_passed(&list.limit)) {
        error->code = ERROR_NOT_FOUND;
        ok = false;
    }
    subspaces_free(&list);
    return ok;
}
