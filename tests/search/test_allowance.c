/* How the model spends its allowance: on builds, between kernels, and not at all. */
#include "tests/search/rig.h"

#define EIGHT "1 2 3 4 5 6 7 8"

enum { ROWS, COLUMNS, WIDTH, UNROLL, M_BLOCK, N_BLOCK, K_BLOCK, THREADS };

static double off_by(const struct value *value, double best)
{
    return pow(log2((double)value->number / best), 2);
}

/* 1,000 us at best. */
static double gemm_us(const struct value *config)
{
    double tile = 1 + 0.2 * off_by(&config[ROWS], 6) + 0.15 * off_by(&config[COLUMNS], 2) +
                  0.4 * off_by(&config[WIDTH], 8) + 0.02 * off_by(&config[UNROLL], 4);
    double blocks = 1 + 0.03 * off_by(&config[M_BLOCK], 96) +
                    0.01 * off_by(&config[N_BLOCK], 2048) + 0.04 * off_by(&config[K_BLOCK], 256);
    return 1000 * tile * blocks * (config[THREADS].number == 2 ? 1 : 1.8);
}

static bool fits_registers(const struct value *config)
{
    return config[ROWS].number * config[COLUMNS].number <= 16;
}

static double library_us(const struct value *config)
{
    return config[0].number == 2 ? 1100 : 2000;
}

static const struct toy gemm = {{"2 4 6 8 12", "1 2 3 4", "4 8 16", "1 2 4", "~24 48 96 192 384",
                                 "~512 1024 2048 4096", "~64 128 256 384 512", "~1 2"},
                                gemm_us,
                                fits_registers,
                                &(struct point){{1, 0, 0, 0, 1, 1, 1, 1}},
                                .trial_s = 0.1};
static const struct toy library = {
    {"~1 2"}, library_us, .default_point = &(struct point){{0}}, .trial_s = 0.1};
static const struct plan live = {"auto",     {&gemm, &library}, .budget_s = 15,
                                 .cores = 2, .build_s = 0.35,   .noise = 0.05};

static double compiled_share(struct plan plan)
{
    struct rig *rig = rig_run(plan);
    double compiled = 0;
    for (size_t i = 0; i < rig->proposed; i++)
        compiled += rig->trials[i].compiled;
    compiled /= (double)rig->proposed;
    rig_free(rig);
    return compiled;
}

TEST(test_a_short_job_tries_many_builds_both_thread_counts_and_the_whole_library)
{
    struct plan plan = live;
    for (plan.seed = 0; plan.seed < 5; plan.seed++) {
        struct rig *rig = rig_run(plan);
        size_t by_threads[2] = {0};
        for (size_t i = 0; i < rig->proposed; i++)
            by_threads[rig->trials[i].point.at[THREADS]] += rig->trials[i].subspace == 0;
        assert_in_range(rig->kernels[0].builds.count, 25, 50);
        assert_in_range(by_threads[0], 1, by_threads[1] / 2);
        assert_int_equal(rig_trials_of(rig, 1), 2);
        rig_free(rig);
    }
}

TEST(test_a_short_job_ends_near_the_best_and_ahead_of_random)
{
    struct plan at_random = live;
    at_random.strategy = "random";
    assert_true(rig_mean_best_us(live) < 1040);
    assert_true(rig_mean_best_us(at_random) > 1070);
}

TEST(test_builds_are_reused_when_time_is_short_and_only_then)
{
    struct toy quick = gemm;
    quick.trial_s = 0.02;
    struct plan timed = {"auto", {&quick}, .max_trials = 60, .budget_s = 60, .build_s = 0.8};
    struct plan untimed = timed;
    untimed.budget_s = 0;
    assert_true(compiled_share(timed) < 0.7 * compiled_share(untimed));
}

TEST(test_new_builds_get_most_of_the_time)
{
    struct plan plan = live;
    plan.build_s = 0.2;
    struct rig *rig = rig_run(plan);
    double each_s = plan.build_s / 2 + gemm.trial_s;
    assert_true((double)rig->kernels[0].builds.count * each_s > plan.budget_s / 2);
    rig_free(rig);
}

static bool has_even_sum(const struct point *point)
{
    return (point->at[0] + point->at[1] + point->at[2] + point->at[3]) % 2 == 0;
}

TEST(test_cached_builds_are_preferred_at_a_few_questions_each)
{
    struct toy toy = bowl;
    toy.trial_s = 0.05;
    struct plan plan = {"auto",          {&toy},         .max_trials = 40,
                        .budget_s = 100, .build_s = 0.8, .is_cached = has_even_sum};
    assert_true(compiled_share(plan) < 0.25);
    struct rig *rig = rig_run(plan);
    assert_in_range(rig->cache_questions, 1, 8 * rig->proposed);
    rig_free(rig);
}

TEST(test_no_build_is_started_that_the_time_left_cannot_cover)
{
    for (uint64_t seed = 0; seed < 5; seed++) {
        struct rig *rig =
            rig_run((struct plan){"auto", {&gemm}, seed, .budget_s = 10, .build_s = 1});
        assert_that(rig->now_s < 10.11, "it ran for %g s", rig->now_s);
        rig_free(rig);
    }
}

TEST(test_a_batch_that_compiles_keeps_every_core_busy)
{
    struct rig *rig = rig_run(live);
    double batches = (rig->now_s - 0.1 * (double)rig->proposed) / live.build_s;
    double builds = (double)(rig->kernels[0].builds.count + rig->kernels[1].builds.count);
    assert_that(builds > 1.75 * batches, "%g builds in %g batches", builds, batches);
    rig_free(rig);
}

TEST(test_a_kernel_far_behind_gets_little)
{
    struct toy slow = bowl;
    slow.scale = 10;
    struct rig *rig = rig_run((struct plan){"auto", {&slow, &bowl}, .max_trials = 100});
    assert_in_range(rig_trials_of(rig, 0), 4, 10);
    rig_free(rig);
}

TEST(test_close_kernels_share_alike)
{
    struct toy close = bowl;
    close.scale = 1.03;
    struct rig *rig = rig_run((struct plan){"auto", {&close, &bowl}, .max_trials = 100});
    assert_in_range(rig_trials_of(rig, 0), 40, 55);
    rig_free(rig);
}

TEST(test_with_a_time_budget_it_is_time_that_is_shared)
{
    struct toy cheap = bowl;
    struct toy dear = bowl;
    cheap.trial_s = 0.1;
    dear.trial_s = 0.4;
    struct rig *rig = rig_run((struct plan){"auto", {&cheap, &dear}, .budget_s = 12});
    assert_true(rig_trials_of(rig, 0) > 3 * rig_trials_of(rig, 1));
    rig_free(rig);
}

static double bad_start_us(const struct value *config)
{
    return config[0].number == 1 || config[1].number < 5 ? 1e6 : bowl_us(config);
}

TEST(test_a_bad_default_does_not_condemn_a_kernel)
{
    struct toy late = {{EIGHT, EIGHT, EIGHT, EIGHT},
                       bad_start_us,
                       .default_point = &(struct point){{0}},
                       .scale = 0.25};
    assert_true(rig_mean_best_us((struct plan){"auto", {&bowl, &late}, .max_trials = 60}) < 30);
}

static double flat_us(const struct value *config)
{
    (void)config;
    return 100;
}

TEST(test_a_handful_of_points_is_tried_whole_however_slow)
{
    struct toy few = {{EIGHT}, flat_us, .scale = 1000};
    struct rig *rig = rig_run((struct plan){"model", {&bowl, &few}, .max_trials = 20});
    assert_int_equal(rig_trials_of(rig, 1), 8);
    rig_free(rig);
}

/* 256 configs, which take 25.6 s in all. */
static const struct toy plain = {
    {"~1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16", "~1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16"},
    flat_us,
    .trial_s = 0.1};

static size_t trials_of(struct plan plan)
{
    struct rig *rig = rig_run(plan);
    size_t trials = rig->proposed;
    rig_free(rig);
    return trials;
}

TEST(test_it_stops_early_but_only_well_after_the_best_is_found)
{
    struct toy toy = bowl;
    toy.trial_s = 0.1;
    struct rig *rig = rig_run((struct plan){"auto", {&toy}, .budget_s = 100, .cores = 2});
    assert_true(rig->done);
    assert_in_range(rig->proposed, 130, 250);
    assert_true(rig_best_us(rig) == 100);
    rig_free(rig);
}

TEST(test_max_trials_are_all_used)
{
    assert_int_equal(trials_of((struct plan){"auto", {&plain}, .max_trials = 150}), 150);
    assert_int_equal(trials_of((struct plan){"model", {&plain}, .max_trials = 150}), 150);
}

TEST(test_auto_alone_goes_exhaustive_when_the_space_fits)
{
    assert_int_equal(trials_of((struct plan){"auto", {&plain}, .budget_s = 27}), 256);
    assert_in_range(trials_of((struct plan){"auto", {&plain}, .budget_s = 24}), 50, 100);
    assert_in_range(trials_of((struct plan){"model", {&plain}, .budget_s = 27}), 50, 100);
}

static bool is_ascending(const struct value *config)
{
    return config[0].number < config[1].number;
}

TEST(test_only_legal_points_must_fit_and_their_builds_too)
{
    struct toy toy = plain;
    toy.is_legal = is_ascending;
    assert_int_equal(trials_of((struct plan){"auto", {&toy}, .budget_s = 13}), 120);
    toy.knobs[0]++, toy.knobs[1]++;
    assert_in_range(trials_of((struct plan){"auto", {&toy}, .budget_s = 22, .build_s = 0.1}), 50,
                    100);
}

TEST(test_it_waits_for_open_proposals_before_it_gives_up)
{
    size_t settled = trials_of((struct plan){"model", .toys = {&plain}});
    struct rig *rig = rig_create((struct plan){"model", .toys = {&plain}});
    for (size_t i = 0; i < settled; i++) {
        rig_report(rig);
        assert_int_equal(rig_propose(rig), SEARCH_PROPOSED);
    }
    struct error error;
    struct proposal late;
    struct allowance left = {INFINITY, INFINITY};
    assert_int_equal(search_propose(rig->search, left, &late, &error), SEARCH_PROPOSED);
    rig_report(rig);
    struct proposal next;
    assert_int_equal(search_propose(rig->search, left, &next, &error), SEARCH_WAITING);
    late.time_us = 50;
    assert_true(search_report(rig->search, &late, &error));
    assert_int_equal(search_propose(rig->search, left, &next, &error), SEARCH_PROPOSED);
    rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            test_a_short_job_tries_many_builds_both_thread_counts_and_the_whole_library),
        cmocka_unit_test(test_a_short_job_ends_near_the_best_and_ahead_of_random),
        cmocka_unit_test(test_builds_are_reused_when_time_is_short_and_only_then),
        cmocka_unit_test(test_new_builds_get_most_of_the_time),
        cmocka_unit_test(test_cached_builds_are_preferred_at_a_few_questions_each),
        cmocka_unit_test(test_no_build_is_started_that_the_time_left_cannot_cover),
        cmocka_unit_test(test_a_batch_that_compiles_keeps_every_core_busy),
        cmocka_unit_test(test_a_kernel_far_behind_gets_little),
        cmocka_unit_test(test_close_kernels_share_alike),
        cmocka_unit_test(test_with_a_time_budget_it_is_time_that_is_shared),
        cmocka_unit_test(test_a_bad_default_does_not_condemn_a_kernel),
        cmocka_unit_test(test_a_handful_of_points_is_tried_whole_however_slow),
        cmocka_unit_test(test_it_stops_early_but_only_well_after_the_best_is_found),
        cmocka_unit_test(test_max_trials_are_all_used),
        cmocka_unit_test(test_auto_alone_goes_exhaustive_when_the_space_fits),
        cmocka_unit_test(test_only_legal_points_must_fit_and_their_builds_too),
        cmocka_unit_test(test_it_waits_for_open_proposals_before_it_gives_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
