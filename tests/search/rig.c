#include "tests/search/rig.h"

#include <stdlib.h>

double bowl_us(const struct value *config)
{
    static const double best[] = {3, 6, 2, 7};
    double time_us = 100;
    for (size_t knob = 0; knob < LENGTH(best); knob++)
        time_us += 5 * pow((double)config[knob].number - best[knob], 2);
    return time_us;
}

const struct toy bowl = {
    {"1 2 3 4 5 6 7 8", "1 2 3 4 5 6 7 8", "1 2 3 4 5 6 7 8", "1 2 3 4 5 6 7 8"},
    .time_us = bowl_us,
};

static void config_of(const struct rig_kernel *kernel, const struct point *point,
                      struct value *config)
{
    for (size_t axis = 0; axis < kernel->space.axis_count; axis++) {
        assert_true(point->at[axis] < kernel->space.axes[axis].count);
        config[axis] = kernel->values[axis][point->at[axis]];
    }
}

static bool allows(void *rules, const struct point *point, size_t axis)
{
    const struct rig_kernel *kernel = rules;
    if (axis + 1 < kernel->space.axis_count)
        return true;
    struct value config[TOY_KNOBS];
    config_of(kernel, point, config);
    return kernel->toy->is_legal(config);
}

static struct axis axis_of(const char *knob, struct value *values)
{
    struct axis axis = {.values = values, .runtime = knob[0] == '~'};
    char words[256];
    assert_true(text_copy(words, sizeof words, knob + axis.runtime));
    char *rest = words;
    for (const char *word; (word = strsep(&rest, " ")); axis.count++) {
        if (text_is_name(word))
            text_copy(values[axis.count].name, NAME_SIZE, word);
        else
            values[axis.count].number = strtoll(word, NULL, 10);
    }
    return axis;
}

static bool has_build(const struct rig *rig, size_t subspace, const struct point *point)
{
    struct point build = space_build_of(&rig->kernels[subspace].space, point);
    return point_set_has(&rig->kernels[subspace].builds, &build) ||
           (rig->plan.is_cached && rig->plan.is_cached(&build));
}

static bool is_built(void *context, const struct proposal *proposal)
{
    struct rig *rig = context;
    rig->cache_questions++;
    return has_build(rig, proposal->subspace, &proposal->point);
}

struct rig *rig_create(struct plan plan)
{
    struct rig *rig = calloc(1, sizeof *rig);
    assert_that(rig, "out of memory");
    rig->plan = plan;
    rig->noise.state = ~plan.seed;
    struct search_space entries[RIG_TOYS];
    size_t count = 0;
    for (; count < RIG_TOYS && plan.toys[count]; count++) {
        struct rig_kernel *kernel = &rig->kernels[count];
        const struct toy *toy = kernel->toy = plan.toys[count];
        kernel->space = (struct space){.allows = toy->is_legal ? allows : NULL, .rules = kernel};
        for (size_t axis = 0; axis < TOY_KNOBS && toy->knobs[axis]; axis++)
            kernel->space.axes[kernel->space.axis_count++] =
                axis_of(toy->knobs[axis], kernel->values[axis]);
        entries[count] = (struct search_space){&kernel->space, toy->default_point};
    }
    struct error error;
    struct search_options options = {strategy_find(plan.strategy, &error), plan.seed, is_built,
                                     rig};
    assert_that(options.strategy, "%s", error.message);
    rig->search = search_create(&options, entries, count, &error);
    assert_that(rig->search, "%s", error.message);
    return rig;
}

void rig_free(struct rig *rig)
{
    search_free(rig->search);
    for (size_t i = 0; i < RIG_TOYS; i++) {
        point_set_free(&rig->kernels[i].tried);
        point_set_free(&rig->kernels[i].builds);
    }
    free(rig);
}

static struct allowance left_of(const struct rig *rig)
{
    const struct plan *plan = &rig->plan;
    return (struct allowance){plan->max_trials > 0 ? plan->max_trials - (double)rig->proposed
                                                   : INFINITY,
                              plan->budget_s > 0 ? plan->budget_s - rig->now_s : INFINITY};
}

enum search_step rig_propose(struct rig *rig)
{
    struct error error;
    struct proposal proposal;
    enum search_step step = search_propose(rig->search, left_of(rig), &proposal, &error);
    assert_that(step != SEARCH_FAILED, "%s", error.message);
    assert_that(step != SEARCH_WAITING || rig->proposed > rig->reported, "it waits for nothing");
    rig->done = step == SEARCH_DONE;
    if (step != SEARCH_PROPOSED)
        return step;
    struct rig_kernel *kernel = &rig->kernels[proposal.subspace];
    assert_that(space_allows(&kernel->space, &proposal.point), "an illegal point");
    assert_that(!point_set_has(&kernel->tried, &proposal.point), "a point for the second time");
    assert_that(rig->proposed < RIG_TRIALS, "the search does not end");
    struct value config[TOY_KNOBS];
    config_of(kernel, &proposal.point, config);
    double scale = kernel->toy->scale > 0 ? kernel->toy->scale : 1;
    rig->trials[rig->proposed++] = (struct trial){proposal.subspace, proposal.point,
                                                  scale * kernel->toy->time_us(config), false};
    assert_true(point_set_add(&kernel->tried, &proposal.point, &error));
    return step;
}

void rig_report(struct rig *rig)
{
    struct error error;
    double builds = 0;
    for (size_t i = rig->reported; i < rig->proposed; i++) {
        struct trial *trial = &rig->trials[i];
        struct rig_kernel *kernel = &rig->kernels[trial->subspace];
        struct point build = space_build_of(&kernel->space, &trial->point);
        trial->compiled = !has_build(rig, trial->subspace, &trial->point);
        builds += trial->compiled;
        assert_true(point_set_add(&kernel->builds, &build, &error));
    }
    for (size_t i = rig->proposed; i-- > rig->reported;) {
        const struct trial *trial = &rig->trials[i];
        double error_share = rig->plan.noise * (2 * rng_real(&rig->noise) - 1);
        struct proposal report = {trial->subspace, trial->point, trial->time_us * (1 + error_share),
                                  rig->kernels[trial->subspace].toy->trial_s,
                                  trial->compiled ? rig->plan.build_s / builds : 0};
        rig->now_s += report.trial_s + report.build_s;
        assert_true(search_report(rig->search, &report, &error));
    }
    rig->reported = rig->proposed;
}

static bool may_go_on(const struct rig *rig)
{
    struct allowance left = left_of(rig);
    return !rig->done && left.trials > 0 && left.time_s > 0;
}

void rig_finish(struct rig *rig)
{
    while (may_go_on(rig)) {
        size_t unbuilt = 0;
        while (may_go_on(rig) && rig_propose(rig) == SEARCH_PROPOSED) {
            const struct trial *trial = &rig->trials[rig->proposed - 1];
            unbuilt += !has_build(rig, trial->subspace, &trial->point);
            if (unbuilt >= rig->plan.cores || rig->proposed - rig->reported >= 2 * rig->plan.cores)
                break;
        }
        rig_report(rig);
    }
}

struct rig *rig_run(struct plan plan)
{
    struct rig *rig = rig_create(plan);
    rig_finish(rig);
    return rig;
}

size_t rig_trials_of(const struct rig *rig, size_t subspace)
{
    return rig->kernels[subspace].tried.count;
}

double rig_best_us(const struct rig *rig)
{
    double best_us = INFINITY;
    for (size_t i = 0; i < rig->proposed; i++)
        best_us = fmin(best_us, rig->trials[i].time_us);
    return best_us;
}

bool rig_same_trials(const struct rig *a, const struct rig *b)
{
    bool same = a->proposed == b->proposed;
    for (size_t i = 0; same && i < a->proposed; i++)
        same = a->trials[i].subspace == b->trials[i].subspace &&
               point_equal(&a->trials[i].point, &b->trials[i].point);
    return same;
}

double rig_mean_best_us(struct plan plan)
{
    enum { SEEDS = 5 };
    double total_us = 0;
    for (plan.seed = 0; plan.seed < SEEDS; plan.seed++) {
        struct rig *rig = rig_run(plan);
        total_us += rig_best_us(rig);
        rig_free(rig);
    }
    return total_us / SEEDS;
}
