/* How the model learns one kernel's space. */
#include "tests/search/rig.h"

#define EIGHT "1 2 3 4 5 6 7 8"
#define TEN "1 2 3 4 5 6 7 8 9 10"

static double mean_best_us(const char *strategy, const struct toy *toy, double trials)
{
    return rig_mean_best_us((struct plan){strategy, {toy}, .max_trials = trials});
}

TEST(test_model_and_auto_find_in_50_trials_what_random_does_not)
{
    assert_true(mean_best_us("model", &bowl, 50) < 103);
    assert_true(mean_best_us("auto", &bowl, 50) < 103);
    assert_true(mean_best_us("random", &bowl, 50) > 110);
}

TEST(test_integers_may_be_listed_in_any_order)
{
    const char *shuffled = "5 1 8 3 6 2 7 4";
    struct toy toy = {{shuffled, shuffled, shuffled, shuffled}, .time_us = bowl_us};
    assert_true(mean_best_us("model", &toy, 50) < 103);
}

TEST(test_knobs_with_one_value_do_no_harm)
{
    struct toy toy = {{EIGHT, EIGHT, EIGHT, EIGHT, "1", "x", "0", "~4", "9"}, .time_us = bowl_us};
    assert_true(mean_best_us("model", &toy, 50) < 103);
}

static double named_us(const struct value *config)
{
    double time_us = 100;
    for (size_t knob = 0; knob < 4; knob++)
        time_us += config[knob].name[0] == "cafe"[knob] ? 0 : 30;
    return time_us;
}

TEST(test_it_learns_which_names_are_fast)
{
    const char *names = "a b c d e f";
    struct toy toy = {{names, names, names, names}, .time_us = named_us};
    assert_true(mean_best_us("model", &toy, 50) == 100);
}

static double aligned_us(const struct value *config)
{
    double time_us = 100;
    for (size_t knob = 0; knob < 4; knob++)
        time_us += config[knob].number & (config[knob].number - 1) ? 30 : 0;
    return time_us;
}

TEST(test_it_learns_that_powers_of_two_are_fast)
{
    const char *sizes = "3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24";
    struct toy toy = {{sizes, sizes, sizes, sizes}, .time_us = aligned_us};
    assert_true(mean_best_us("model", &toy, 25) == 100);
}

static double flat_us(const struct value *config)
{
    (void)config;
    return 100;
}

TEST(test_powers_of_two_are_favoured_while_the_times_say_nothing)
{
    const char *sizes = "3 4 5 6 7 8 9";
    struct toy toy = {{sizes, sizes, sizes, sizes, sizes, sizes}, .time_us = flat_us};
    struct rig *rig = rig_run((struct plan){"model", {&toy}, .max_trials = 14});
    size_t powers = 0;
    for (size_t i = 4; i < 14; i++)
        for (size_t axis = 0; axis < 6; axis++)
            powers += rig->trials[i].point.at[axis] % 4 == 1;
    assert_in_range(powers, 45, 60);
    rig_free(rig);
}

static double fragile_us(const struct value *config)
{
    return config[0].number > 4 ? INFINITY : bowl_us(config);
}

TEST(test_it_keeps_away_from_failures)
{
    struct toy toy = {{EIGHT, EIGHT, EIGHT, EIGHT}, .time_us = fragile_us};
    struct rig *rig = rig_run((struct plan){"model", {&toy}, .max_trials = 60});
    size_t failures = 0;
    for (size_t i = 0; i < rig->proposed; i++)
        failures += isinf(rig->trials[i].time_us) != 0;
    assert_in_range(failures, 1, 15);
    assert_true(rig_best_us(rig) <= 105);
    rig_free(rig);
}

static double needle_us(const struct value *config)
{
    return config[0].number == 4 && config[1].number == 5 && config[2].number == 3 ? 1 : INFINITY;
}

TEST(test_it_goes_on_while_everything_fails)
{
    struct toy toy = {{"1 2 3 4 5 6", "1 2 3 4 5 6", "1 2 3 4 5 6"}, .time_us = needle_us};
    struct rig *rig = rig_run((struct plan){"model", .toys = {&toy}});
    assert_true(rig_best_us(rig) == 1);
    rig_free(rig);
}

TEST(test_noise_does_not_lead_it_astray)
{
    assert_true(rig_mean_best_us((struct plan){"model", {&bowl}, .max_trials = 50, .noise = 0.1}) <
                106);
}

static double wide_us(const struct value *config)
{
    return bowl_us(config) + bowl_us(config + 4) + bowl_us(config + 8);
}

static bool has_even_sums(const struct value *config)
{
    return (config[0].number + config[4].number) % 2 == 0 &&
           (config[1].number + config[9].number) % 4 == 0;
}

TEST(test_it_closes_in_on_the_best_of_a_trillion_configs_with_rules)
{
    struct toy toy = {{TEN, TEN, TEN, TEN, TEN, TEN, TEN, TEN, TEN, TEN, TEN, TEN},
                      wide_us,
                      .is_legal = has_even_sums};
    struct rig *rig = rig_run((struct plan){"model", {&toy}, .max_trials = 400});
    assert_int_equal(rig->proposed, 400);
    assert_that(rig_best_us(rig) <= 320, "%g us, where 300 is the best", rig_best_us(rig));
    rig_free(rig);
}

static bool is_diagonal(const struct value *config)
{
    for (size_t knob = 1; knob < 4; knob++)
        if (config[knob].number != config[0].number)
            return false;
    return true;
}

TEST(test_it_finds_legal_points_that_are_rare_and_have_no_neighbours)
{
    struct toy toy = {{TEN, TEN, TEN, TEN}, bowl_us, .is_legal = is_diagonal};
    struct rig *rig = rig_run((struct plan){"model", {&toy}, .max_trials = 20});
    assert_int_equal(rig->proposed, 10);
    rig_free(rig);
}

TEST(test_it_learns_from_the_2000_trials_of_a_resumed_job)
{
    struct error error;
    struct rig *rig = rig_create((struct plan){"model", {&bowl}, .max_trials = 5});
    const struct rig_kernel *kernel = &rig->kernels[0];
    struct rng rng = {3};
    for (size_t reported = 0; reported < 2000;) {
        struct proposal seen = {0};
        assert_true(space_sample(&kernel->space, &rng, &seen.point));
        struct value config[4];
        for (size_t axis = 0; axis < LENGTH(config); axis++)
            config[axis] = kernel->values[axis][seen.point.at[axis]];
        seen.time_us = bowl_us(config);
        if (seen.time_us > 100 && ++reported)
            assert_true(search_report(rig->search, &seen, &error));
    }
    rig_finish(rig);
    assert_true(rig_best_us(rig) == 100);
    rig_free(rig);
}

TEST(test_hints_follow_the_defaults_likeliest_first)
{
    struct error error;
    struct toy toy = bowl;
    toy.default_point = &(struct point){{1, 1, 1, 1}};
    const struct proposal hints[] = {{0, .point = {{2, 2, 2, 2}}},
                                     {0, .point = {{1, 1, 1, 1}}},
                                     {0, .point = {{3, 3, 3, 3}}},
                                     {1, .point = {{4, 4, 4, 4}}}};
    struct rig *rig = rig_create((struct plan){"auto", {&toy, &bowl}, .max_trials = 8});
    for (size_t i = 0; i < LENGTH(hints); i++)
        assert_true(search_hint(rig->search, &hints[i], &error));
    rig_finish(rig);
    const size_t order[] = {1, 0, 3, 2};
    for (size_t i = 0; i < LENGTH(order); i++) {
        assert_int_equal(rig->trials[i].subspace, hints[order[i]].subspace);
        assert_true(point_equal(&rig->trials[i].point, &hints[order[i]].point));
    }
    rig_free(rig);
}

static double mean_distance(const struct trial *trials, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            for (size_t axis = 0; axis < 4; axis++)
                total += fabs((double)trials[i].point.at[axis] - trials[j].point.at[axis]);
    return 2 * total / (double)(count * (count - 1));
}

/* A model that is blind to open proposals puts them about 3 steps apart. */
TEST(test_a_batch_spreads_out)
{
    double total = 0;
    for (uint64_t seed = 0; seed < 5; seed++) {
        struct rig *rig = rig_run((struct plan){"model", {&bowl}, seed, .max_trials = 10});
        rig->plan.max_trials = 100;
        for (int i = 0; i < 8; i++)
            assert_int_equal(rig_propose(rig), SEARCH_PROPOSED);
        total += mean_distance(rig->trials + 10, 8);
        rig_free(rig);
    }
    assert_that(total / 5 > 4, "the points are %g steps apart", total / 5);
}

TEST(test_batches_may_be_larger_than_the_model)
{
    struct rig *rig = rig_run((struct plan){"model", {&bowl}, .max_trials = 400, .cores = 300});
    assert_int_equal(rig->proposed, 400);
    assert_true(rig_best_us(rig) == 100);
    rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_model_and_auto_find_in_50_trials_what_random_does_not),
        cmocka_unit_test(test_integers_may_be_listed_in_any_order),
        cmocka_unit_test(test_knobs_with_one_value_do_no_harm),
        cmocka_unit_test(test_it_learns_which_names_are_fast),
        cmocka_unit_test(test_it_learns_that_powers_of_two_are_fast),
        cmocka_unit_test(test_powers_of_two_are_favoured_while_the_times_say_nothing),
        cmocka_unit_test(test_it_keeps_away_from_failures),
        cmocka_unit_test(test_it_goes_on_while_everything_fails),
        cmocka_unit_test(test_noise_does_not_lead_it_astray),
        cmocka_unit_test(test_it_closes_in_on_the_best_of_a_trillion_configs_with_rules),
        cmocka_unit_test(test_it_finds_legal_points_that_are_rare_and_have_no_neighbours),
        cmocka_unit_test(test_it_learns_from_the_2000_trials_of_a_resumed_job),
        cmocka_unit_test(test_hints_follow_the_defaults_likeliest_first),
        cmocka_unit_test(test_a_batch_spreads_out),
        cmocka_unit_test(test_batches_may_be_larger_than_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
