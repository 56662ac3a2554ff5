/* Whole tunings of the kernel `spin` on an invented device, where a call takes its knob `us`. */
#include <stdlib.h>

#include "tuner/catalog/catalog.h"
#include "tuner/playoff/playoff.h"
#include "tuner/search/strategy.h"

#include "tests/unit/machine.h"
#include "tests/unit/unit.h"

struct lab {
    struct machine machine;
    double build_s;
    bool disturbed;
    double slowdown; /* of the whole device, from the end of the search */
    double stolen_share;
    bool searched;
    struct sampling sampling;
    struct value us[64], twins[64];
    struct override overrides[2];
    struct clock clock;
    struct catalog *catalog;
    const struct kernel *spin;
    struct tuning_plan plan;
    struct tuning *tuning;
    struct outcome outcome;
    size_t trials;
    double lowest_trial_us;
    double repeat_s[64]; /* for which each twin was called again and again, to look for a race */
    atomic_bool cancel;
};

static int64_t knob(const struct candidate *candidate, const char *name)
{
    const struct value *value = config_get(&candidate->config, name);
    return value ? value->number : 5000; /* the time of a kernel with no `us` */
}

static bool can_run(void *self, const struct kernel *kernel, struct error *why)
{
    (void)self, (void)kernel, (void)why;
    return true;
}

static bool is_built(void *self, const struct task *task, const struct candidate *candidate)
{
    (void)task, (void)candidate;
    return ((struct lab *)self)->build_s == 0;
}

static bool build(void *self, const struct task *task, struct trial *trials, size_t count,
                  const struct deadline *deadline, struct error *error)
{
    (void)task, (void)deadline, (void)error;
    struct lab *lab = self;
    lab->machine.now_s += lab->searched ? 0 : lab->build_s;
    for (size_t i = 0; i < count; i++)
        verdict_pass(&trials[i].verdict);
    return true;
}

static bool sample(void *self, const struct task *task, const struct candidate *candidate,
                   const struct batch *batch, const struct deadline *deadline,
                   struct sample *result, struct verdict *verdict, struct error *error)
{
    (void)deadline, (void)error;
    struct lab *lab = self;
    double true_us =
        task->aside ? 1 : (double)knob(candidate, "us") * (1 + lab->searched * lab->slowdown);
    lab->machine.now_s += true_us * 1e-6 * (double)batch->warm_up_calls;
    *result = (struct sample){.time_us = machine_time_us(&lab->machine, true_us, batch->calls),
                              .disturbed = lab->disturbed};
    verdict_pass(verdict);
    return true;
}

static bool check(void *self, const struct task *task, const struct candidate *candidate,
                  const struct deadline *deadline, struct sample *last_call,
                  struct verdict *verdict, struct error *error)
{
    struct batch three_calls = {.warm_up_calls = 2, .calls = 1};
    verdict_pass(verdict);
    if (task->check.kind == CHECK_REPEATS)
        ((struct lab *)self)->repeat_s[knob(candidate, "twin") % 64] += task->check.repeat_s;
    if (task->check.kind == CHECK_OTHER_ROUNDS)
        return true;
    return sample(self, task, candidate, &three_calls, deadline, last_call, verdict, error);
}

static double stolen_s(void *self)
{
    struct lab *lab = self;
    return lab->stolen_share * lab->machine.now_s;
}

static bool record(void *context, const struct trial *trial, struct error *error)
{
    (void)error;
    struct lab *lab = context;
    lab->trials++;
    lab->lowest_trial_us = fmin(lab->lowest_trial_us, trial->time_us.median);
    return true;
}

/* `us` ends with 0. Each value is offered `twins` times. */
static void set_up(struct lab *lab, const char *strategy, const int *us, size_t twins)
{
    struct error error;
    lab->catalog = catalog_load((const char *[]){TEST_KERNELS, NULL}, &error);
    lab->spin = catalog_kernel(lab->catalog, "spin", NULL, NULL);
    lab->overrides[0] = (struct override){"us", lab->us, 0, NULL};
    lab->overrides[1] = (struct override){"twin", lab->twins, twins, NULL};
    for (; *us; us++)
        lab->us[lab->overrides[0].count++].number = *us;
    for (size_t i = 0; i < twins; i++)
        lab->twins[i].number = (int64_t)i;
    lab->clock = (struct clock){machine_now_s, &lab->machine};
    lab->lowest_trial_us = INFINITY;
    lab->plan = (struct tuning_plan){
        .context = {.runner = {.self = lab,
                               .can_run = can_run,
                               .is_built = is_built,
                               .build = build,
                               .check = check,
                               .sample = sample,
                               .stolen_s = stolen_s},
                    .clock = &lab->clock,
                    .task = {.problem = {lab->spin->op, TYPE_F32, .dims = {64}}, .timeout_s = 30},
                    .facts = {{[FACT_CORES] = 2}},
                    .parallel_builds = 2},
        .kernels = &lab->spin,
        .kernel_count = 1,
        .overrides = {lab->overrides, 2},
        .strategy = strategy_find(strategy, &error),
        .budget_s = 20,
        .max_trials = INFINITY,
        .max_listed_configs = 100000,
        .cancel = &lab->cancel,
        .record = record,
        .record_context = lab};
}

static void search(struct lab *lab, double between_steps_s)
{
    struct error error;
    lab->tuning = tuning_create(&lab->plan, &error);
    enum tuning_step step = TUNING_GOES_ON;
    while ((step = tuning_step(lab->tuning, &error)) == TUNING_GOES_ON)
        lab->machine.now_s += between_steps_s;
    assert_int_equal(step, TUNING_SEARCHED);
    lab->searched = true;
}

static void finish(struct lab *lab, const struct incumbent *incumbent)
{
    struct error error;
    assert_true(playoff_run(lab->tuning, incumbent, incumbent != NULL, &lab->outcome, &error));
}

static void tear_down(struct lab *lab)
{
    tuning_free(lab->tuning);
    catalog_free(lab->catalog);
}

static struct incumbent incumbent_of(const struct lab *lab, int us, int twin)
{
    struct config config = {{{"us", {us, ""}}, {"twin", {twin, ""}}}, 2};
    return (struct incumbent){.candidate = {lab->spin, config}, .time_us = us};
}

TEST(test_the_budget_holds_with_a_winner_for_short_calls_and_long)
{
    static const int call_us[] = {500, 20000, 150000, 900000};
    for (size_t i = 0; i < LENGTH(call_us); i++) {
        struct lab lab = {.machine.jitter = 0.2, .build_s = 0.4};
        set_up(&lab, "random", (const int[]){call_us[i], call_us[i] * 5 / 4, 0}, 64);
        lab.plan.budget_s = 6;
        search(&lab, 0);
        finish(&lab, NULL);
        assert_non_null(lab.outcome.best);
        assert_that(lab.machine.now_s > 4 && lab.machine.now_s < 6.6, "%d us: %g s", call_us[i],
                    lab.machine.now_s);
        tear_down(&lab);
    }
}

TEST(test_a_build_that_outlasts_the_budget_still_gives_a_winner)
{
    struct lab lab = {.build_s = 0.7};
    set_up(&lab, "random", (const int[]){500, 0}, 64);
    lab.plan.budget_s = 0.25;
    search(&lab, 0);
    finish(&lab, NULL);
    assert_true(lab.outcome.best && lab.outcome.best->samples > 0);
    assert_near(lab.outcome.elapsed_s, lab.machine.now_s, 1e-6);
    assert_true(lab.machine.now_s < 0.7 + 0.26);
    tear_down(&lab);
}

TEST(test_a_budget_that_is_too_short_for_one_build_says_so)
{
    static const double budgets_s[] = {20, 60};
    for (size_t i = 0; i < LENGTH(budgets_s); i++) {
        struct lab lab = {.build_s = 50};
        set_up(&lab, "random", (const int[]){500, 0}, 64);
        lab.plan.budget_s = budgets_s[i];
        search(&lab, 0);
        finish(&lab, NULL);
        assert_non_null(lab.outcome.best);
        assert_int_equal(strstr(lab.outcome.advice, "a build took 50 s") != NULL, i == 0);
        tear_down(&lab);
    }
}

/* A call takes its knob `us` at n = 2^30, and in proportion at other sizes. */
static bool check_in_proportion(void *self, const struct task *task,
                                const struct candidate *candidate, const struct deadline *deadline,
                                struct sample *last_call, struct verdict *verdict,
                                struct error *error)
{
    (void)deadline, (void)error;
    double call_us = (double)knob(candidate, "us") * (double)task->problem.dims[0] / 0x1p30;
    ((struct lab *)self)->machine.now_s += 3 * call_us * 1e-6;
    *last_call = (struct sample){.time_us = call_us};
    verdict_pass(verdict);
    return true;
}

TEST(test_calls_that_do_not_fit_end_the_search_with_a_budget_that_would_do)
{
    double budget_s = 20;
    for (int run = 0; run < 2; run++) {
        struct lab lab = {0};
        set_up(&lab, "auto", (const int[]){8000000, 9000000, 0}, 64);
        lab.plan.context.runner.check = check_in_proportion;
        lab.plan.context.task.problem.dims[0] = 1 << 30;
        lab.plan.budget_s = budget_s;
        search(&lab, 0);
        finish(&lab, NULL);
        assert_int_equal(lab.outcome.best != NULL, run);
        if (run == 0) {
            assert_that(lab.machine.now_s < 2, "%g s", lab.machine.now_s);
            assert_contains(lab.outcome.message, "set budget_s to ");
            budget_s = strtod(strrchr(lab.outcome.message, ' '), NULL);
            assert_near(budget_s, 130, 0.01);
        }
        tear_down(&lab);
    }
}

TEST(test_other_jobs_turns_are_not_charged_to_the_budget)
{
    struct lab lab = {.build_s = 0.4};
    set_up(&lab, "random", (const int[]){100, 200, 300, 0}, 8);
    search(&lab, 100);
    finish(&lab, NULL);
    assert_int_equal(lab.trials, 24);
    assert_true(lab.outcome.elapsed_s < 20 && lab.outcome.best->samples >= 20);
    tear_down(&lab);
}

TEST(test_the_reported_time_is_not_the_luckiest_trials)
{
    struct lab lab = {.machine.jitter = 0.2};
    set_up(&lab, "exhaustive", (const int[]){1000, 0}, 64);
    search(&lab, 0);
    finish(&lab, NULL);
    assert_true(lab.lowest_trial_us < 1040);
    assert_near(lab.outcome.best->time_us.median, 1100, 0.02);
    tear_down(&lab);
}

TEST(test_the_true_best_wins_on_a_drifting_machine)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct lab lab = {.machine = {{seed}, .jitter = 0.03, .drift = 0.6}, .build_s = 0.13};
        set_up(&lab, "random",
               (const int[]){212, 200, 220, 230, 240, 260, 280, 300, 330, 360, 400, 800, 0}, 1);
        lab.plan.context.task.seed = seed;
        search(&lab, 0);
        finish(&lab, NULL);
        assert_int_equal(knob(&lab.outcome.best->candidate, "us"), 200);
        assert_near(lab.outcome.standings[0].measured->speedup_vs_default, 2, 0.03);
        tear_down(&lab);
    }
}

TEST(test_an_incumbent_keeps_its_place_among_equals)
{
    for (uint64_t seed = 0; seed < 30; seed++) {
        struct lab lab = {.machine = {{seed}, .jitter = 0.1, .drift = 0.1, .outliers = 0.05}};
        set_up(&lab, "exhaustive", (const int[]){200, 0}, 12);
        struct incumbent incumbent = incumbent_of(&lab, 200, 7);
        search(&lab, 0);
        finish(&lab, &incumbent);
        assert_ptr_equal(lab.outcome.standings[0].kept, &incumbent);
        assert_int_equal(knob(&lab.outcome.best->candidate, "twin"), 7);
        tear_down(&lab);
    }
}

TEST(test_the_winner_is_searched_longest_for_races_even_if_an_equal_was_timed_faster)
{
    int was_not_fastest = 0;
    for (uint64_t seed = 0; seed < 5; seed++) {
        struct lab lab = {.machine = {{seed}, .jitter = 0.02}};
        set_up(&lab, "exhaustive", (const int[]){200, 0}, 4);
        lab.plan.by = (const char *const[]){"twin", NULL};
        struct incumbent incumbent = incumbent_of(&lab, 200, 3);
        search(&lab, 0);
        finish(&lab, &incumbent);
        assert_int_equal(knob(&lab.outcome.best->candidate, "twin"), 3);
        was_not_fastest += lab.outcome.best != lab.outcome.kernels[0];
        for (size_t twin = 0; twin < 3; twin++)
            assert_true(lab.repeat_s[3] > 2 * lab.repeat_s[twin]);
        tear_down(&lab);
    }
    assert_true(was_not_fastest > 0);
}

/* Whether a job with one config takes the place of a stored winner of 200 us. */
static bool displaces(struct lab lab, int us, struct incumbent traits, const char *noise)
{
    set_up(&lab, "exhaustive", (const int[]){us, 0}, 3);
    lab.plan.context.sampling = lab.sampling;
    struct incumbent incumbent = incumbent_of(&lab, 200, 0);
    incumbent.stale = traits.stale;
    incumbent.noisy = traits.noisy;
    incumbent.time_us = traits.time_us ? traits.time_us : incumbent.time_us;
    search(&lab, 0);
    finish(&lab, &incumbent);
    assert_int_equal(knob(&lab.outcome.best->candidate, "us"), us);
    assert_contains(lab.outcome.noise ? lab.outcome.noise : "quiet", noise);
    assert_int_equal(lab.outcome.standing_count, 1);
    bool displaced = !lab.outcome.standings[0].kept;
    tear_down(&lab);
    return displaced;
}

TEST(test_a_winner_is_replaced_only_when_beaten)
{
    struct lab quiet = {.machine.jitter = 0.01};
    assert_true(displaces(quiet, 190, (struct incumbent){0}, "quiet"));
    assert_false(displaces(quiet, 198, (struct incumbent){0}, "quiet"));
    assert_false(displaces(quiet, 900, (struct incumbent){0}, "quiet"));
    assert_false(
        displaces(quiet, 900, (struct incumbent){.stale = "its source has changed"}, "quiet"));
    assert_true(displaces(
        quiet, 190, (struct incumbent){.stale = "its source has changed", .time_us = 1}, "quiet"));
}

TEST(test_a_noisy_result_says_why_and_does_not_displace_a_quiet_winner)
{
    assert_false(
        displaces((struct lab){.disturbed = true}, 180, (struct incumbent){0}, "another process"));
    assert_false(
        displaces((struct lab){.machine.jitter = 9}, 180, (struct incumbent){0}, "scattered"));
    assert_false(displaces((struct lab){.slowdown = 0.8}, 180, (struct incumbent){0},
                           "slower in the play-off"));
    assert_true(displaces((struct lab){.disturbed = true}, 180, (struct incumbent){.noisy = true},
                          "another"));
    assert_true(displaces((struct lab){.disturbed = true}, 120, (struct incumbent){0}, "another"));
}

static bool is_noisy(const char *name, bool has_knobs, double stolen_share)
{
    struct lab lab = {.stolen_share = stolen_share};
    set_up(&lab, "exhaustive", (const int[]){0}, 0);
    struct kernel kernel = *catalog_kernel(lab.catalog, name, NULL, NULL);
    kernel.knob_count = has_knobs ? kernel.knob_count : 0;
    lab.spin = &kernel;
    lab.plan.overrides.count = 0;
    search(&lab, 0);
    finish(&lab, NULL);
    bool noisy = lab.outcome.noise != NULL;
    if (noisy)
        assert_contains(lab.outcome.noise, "hypervisor");
    tear_down(&lab);
    return noisy;
}

TEST(test_stolen_time_is_noise_where_threads_wait_for_each_other)
{
    assert_true(is_noisy("pinned", true, 0.4));
    assert_true(is_noisy("toucher", false, 0.4));
    assert_false(is_noisy("pinned", true, 0.1));
    assert_false(is_noisy("spin", true, 0.4));
}

TEST(test_a_winner_stored_on_a_busy_machine_is_timed_again_before_it_is_replaced)
{
    assert_false(displaces((struct lab){0}, 300, (struct incumbent){.time_us = 800}, "quiet"));
}

TEST(test_one_lucky_sample_does_not_displace_a_winner)
{
    for (uint64_t seed = 0; seed < 30; seed++) {
        struct lab lab = {.machine = {{seed}, .outliers = 0.3}, .sampling.samples = 1};
        assert_false(displaces(lab, 240, (struct incumbent){0}, "under 6 samples"));
    }
}

TEST(test_batches_fixed_by_hand_do_not_change_a_winners_figures)
{
    for (int calls = 0; calls <= 1; calls++) {
        struct lab lab = {0};
        set_up(&lab, "exhaustive", (const int[]){200, 0}, 1);
        lab.plan.context.sampling.calls_per_sample = calls;
        struct incumbent incumbent = incumbent_of(&lab, 200, 0);
        search(&lab, 0);
        finish(&lab, &incumbent);
        assert_int_equal(lab.outcome.standings[0].measured == NULL, calls);
        tear_down(&lab);
    }
}

TEST(test_the_first_trial_leaves_time_for_the_play_off)
{
    struct lab lab = {0};
    set_up(&lab, "exhaustive", (const int[]){200, 0}, 1);
    lab.plan.context.sampling.samples = 5000;
    lab.plan.budget_s = 1;
    search(&lab, 0);
    finish(&lab, NULL);
    assert_true(lab.outcome.best->samples > 100);
    tear_down(&lab);
}

TEST(test_a_cancelled_tuning_reports_its_leader_without_the_device)
{
    struct lab lab = {0};
    set_up(&lab, "exhaustive", (const int[]){300, 100, 0}, 1);
    search(&lab, 0);
    double searched_s = lab.machine.now_s;
    atomic_store(&lab.cancel, true);
    finish(&lab, NULL);
    assert_int_equal(knob(&lab.outcome.best->candidate, "us"), 100);
    assert_true(!lab.outcome.changes_winners && lab.machine.now_s == searched_s);
    tear_down(&lab);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_budget_holds_with_a_winner_for_short_calls_and_long),
        cmocka_unit_test(test_a_budget_that_is_too_short_for_one_build_says_so),
        cmocka_unit_test(test_a_build_that_outlasts_the_budget_still_gives_a_winner),
        cmocka_unit_test(test_calls_that_do_not_fit_end_the_search_with_a_budget_that_would_do),
        cmocka_unit_test(test_other_jobs_turns_are_not_charged_to_the_budget),
        cmocka_unit_test(test_the_reported_time_is_not_the_luckiest_trials),
        cmocka_unit_test(test_the_true_best_wins_on_a_drifting_machine),
        cmocka_unit_test(test_an_incumbent_keeps_its_place_among_equals),
        cmocka_unit_test(
            test_the_winner_is_searched_longest_for_races_even_if_an_equal_was_timed_faster),
        cmocka_unit_test(test_a_winner_is_replaced_only_when_beaten),
        cmocka_unit_test(test_a_noisy_result_says_why_and_does_not_displace_a_quiet_winner),
        cmocka_unit_test(test_stolen_time_is_noise_where_threads_wait_for_each_other),
        cmocka_unit_test(
            test_a_winner_stored_on_a_busy_machine_is_timed_again_before_it_is_replaced),
        cmocka_unit_test(test_one_lucky_sample_does_not_displace_a_winner),
        cmocka_unit_test(test_batches_fixed_by_hand_do_not_change_a_winners_figures),
        cmocka_unit_test(test_the_first_trial_leaves_time_for_the_play_off),
        cmocka_unit_test(test_a_cancelled_tuning_reports_its_leader_without_the_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
