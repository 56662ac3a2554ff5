/* What every strategy promises, and the strategies that do not learn. */
#include "tests/search/rig.h"

static const char *const searching[] = {"exhaustive", "random", "model", "auto"};

static double sum_us(const struct value *config)
{
    return (double)(config[0].number + config[1].number);
}

static double constant_us(const struct value *config)
{
    (void)config;
    return 7;
}

static bool is_ascending(const struct value *config)
{
    return config[0].number < config[1].number;
}

/* 15 legal configs. */
static const struct toy triangle = {{"1 2 3 4 5 6", "1 2 3 4 5 6", "4"},
                                    sum_us,
                                    is_ascending,
                                    .default_point = &(struct point){{2, 4}}};
static const struct toy pair = {{"1 2", "3"}, sum_us, .default_point = &(struct point){{1}}};
static const struct toy knobless = {.time_us = constant_us};

TEST(test_strategy_is_found_in_any_case_and_a_misspelt_one_gets_a_suggestion)
{
    struct error error;
    assert_string_equal(strategies[0]->name, "auto");
    assert_string_equal(strategy_find("Model", &error)->name, "model");
    assert_null(strategy_find("modle", &error));
    assert_contains(error.message, "model");
}

TEST(test_default_tries_each_default_config_and_no_more)
{
    struct rig *rig = rig_run((struct plan){"default", .toys = {&triangle, &bowl, &pair}});
    assert_int_equal(rig->proposed, 2);
    assert_true(point_equal(&rig->trials[0].point, triangle.default_point));
    assert_int_equal(rig->trials[1].subspace, 2);
    rig_free(rig);
}

TEST(test_every_strategy_starts_with_the_defaults)
{
    for (size_t i = 0; i < LENGTH(searching); i++) {
        struct rig *rig = rig_run((struct plan){searching[i], {&triangle, &pair}, .max_trials = 2});
        assert_true(point_equal(&rig->trials[0].point, triangle.default_point));
        assert_true(point_equal(&rig->trials[1].point, pair.default_point));
        rig_free(rig);
    }
}

TEST(test_every_strategy_tries_each_legal_point_once_and_ends)
{
    for (size_t i = 0; i < LENGTH(searching); i++) {
        for (size_t cores = 0; cores <= 3; cores += 3) {
            struct rig *rig = rig_run((struct plan){
                searching[i], {&triangle, &pair, &knobless}, .max_trials = 100, .cores = cores});
            assert_true(rig->done);
            assert_int_equal(rig_trials_of(rig, 0), 15);
            assert_int_equal(rig_trials_of(rig, 1), 2);
            assert_int_equal(rig_trials_of(rig, 2), 1);
            rig_free(rig);
        }
    }
}

TEST(test_no_strategy_repeats_the_trials_of_a_resumed_job)
{
    for (size_t i = 0; i < LENGTH(searching); i++) {
        struct error error;
        struct rig *rig = rig_create((struct plan){searching[i], .toys = {&triangle}});
        for (uint16_t at = 1; at < 6; at++)
            assert_true(search_report(
                rig->search, &(struct proposal){.point = {{0, at}}, .time_us = 2 + at}, &error));
        rig_finish(rig);
        assert_int_equal(rig->proposed, 10);
        rig_free(rig);
    }
}

TEST(test_exhaustive_goes_in_order_and_ignores_hints)
{
    struct error error;
    struct rig *rig = rig_create((struct plan){"exhaustive", {&bowl}, .max_trials = 20});
    assert_true(search_hint(rig->search, &(struct proposal){.point = {{5, 5, 5, 5}}}, &error));
    rig_finish(rig);
    for (uint16_t i = 0; i < 20; i++)
        assert_true(point_equal(&rig->trials[i].point, &(struct point){{0, 0, i / 8, i % 8}}));
    rig_free(rig);
}

TEST(test_random_spreads_evenly_over_values_and_kernels)
{
    struct rig *rig = rig_run((struct plan){"random", {&bowl, &bowl}, .max_trials = 800});
    assert_int_equal(rig_trials_of(rig, 0), 400);
    size_t counts[8] = {0};
    for (size_t i = 0; i < rig->proposed; i++)
        counts[rig->trials[i].point.at[0]]++;
    for (size_t at = 0; at < LENGTH(counts); at++)
        assert_in_range(counts[at], 70, 130);
    rig_free(rig);
}

TEST(test_the_seed_and_the_reports_decide_the_proposals)
{
    for (size_t i = 1; i < LENGTH(searching); i++) {
        struct plan plan = {searching[i],     {&bowl, &triangle}, .seed = 1,
                            .max_trials = 40, .cores = 2,         .noise = 0.05};
        struct rig *first = rig_run(plan);
        struct rig *again = rig_run(plan);
        plan.seed = 2;
        struct rig *other = rig_run(plan);
        assert_true(rig_same_trials(first, again));
        assert_false(rig_same_trials(first, other));
        rig_free(first);
        rig_free(again);
        rig_free(other);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_strategy_is_found_in_any_case_and_a_misspelt_one_gets_a_suggestion),
        cmocka_unit_test(test_default_tries_each_default_config_and_no_more),
        cmocka_unit_test(test_every_strategy_starts_with_the_defaults),
        cmocka_unit_test(test_every_strategy_tries_each_legal_point_once_and_ends),
        cmocka_unit_test(test_no_strategy_repeats_the_trials_of_a_resumed_job),
        cmocka_unit_test(test_exhaustive_goes_in_order_and_ignores_hints),
        cmocka_unit_test(test_random_spreads_evenly_over_values_and_kernels),
        cmocka_unit_test(test_the_seed_and_the_reports_decide_the_proposals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
