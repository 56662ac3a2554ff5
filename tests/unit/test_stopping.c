#include "tuner/measure/statistics.h"
#include "tuner/measure/stopping.h"

#include "tests/unit/machine.h"
#include "tests/unit/unit.h"

struct trial {
    size_t samples;
    double median_us, timed_s;
};

static struct trial run(struct machine *machine, struct stopping_rule rule, double true_us)
{
    static double times_us[MAX_SAMPLES];
    struct batch batch = batch_for(&rule.sampling, true_us, false);
    struct trial trial = {0};
    while (!stopping_rule_is_met(&rule, times_us, trial.samples, trial.timed_s)) {
        times_us[trial.samples] = machine_time_us(machine, true_us, batch.calls);
        trial.timed_s += times_us[trial.samples++] * 1e-6 * (double)batch.calls;
    }
    trial.median_us = estimate_median(times_us, trial.samples).median;
    return trial;
}

TEST(test_a_steady_contender_takes_three_samples_and_a_laggard_fewer)
{
    struct machine machine = {.jitter = 0.01};
    struct stopping_rule rule = {.leader_us = 100};
    assert_int_equal(run(&machine, rule, 100).samples, 3);
    assert_int_equal(run(&machine, rule, 150).samples, 2);
    assert_int_equal(run(&machine, rule, 50000).samples, 1);
    assert_int_equal(run(&machine, (struct stopping_rule){.leader_us = INFINITY}, 2e6).samples, 1);
}

/* The share of trials in which a candidate as fast as the leader is timed within `tolerance`. */
static double share_timed_well(struct machine machine, double tolerance)
{
    int good = 0;
    for (int i = 0; i < 1000; i++)
        good += fabs(run(&machine, (struct stopping_rule){.leader_us = 7}, 7).median_us / 7 - 1) <
                tolerance;
    return good / 1000.0;
}

TEST(test_outliers_and_a_slow_mode_seldom_cost_a_contender_its_place)
{
    assert_true(share_timed_well((struct machine){.jitter = 0.02, .outliers = 0.1}, 0.03) > 0.97);
    assert_true(share_timed_well((struct machine){.jitter = 0.02, .slow_mode = 0.2}, 0.03) > 0.92);
    assert_true(share_timed_well((struct machine){.jitter = 0.02, .drift = 0.1}, 0.13) > 0.99);
}

TEST(test_a_batch_is_long_enough_for_a_coarse_clock)
{
    assert_true(share_timed_well((struct machine){.jitter = 0.002, .tick_us = 10}, 0.02) > 0.99);
}

TEST(test_sampling_by_hand_is_followed_even_for_a_laggard)
{
    struct machine machine = {0};
    assert_int_equal(run(&machine, (struct stopping_rule){{.samples = 25}, 1}, 100).samples, 25);
    assert_near(run(&machine, (struct stopping_rule){{.min_time_s = 2}, 1}, 100).timed_s, 2, 0.05);
    assert_int_equal(batch_for(&(struct sampling){.calls_per_sample = 7}, 1, false).calls, 7);
}

TEST(test_a_cold_batch_is_one_call_with_no_warm_up)
{
    struct batch batch = batch_for(&(struct sampling){0}, 1, true);
    assert_true(batch.cold && batch.calls == 1 && batch.warm_up_calls == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_steady_contender_takes_three_samples_and_a_laggard_fewer),
        cmocka_unit_test(test_outliers_and_a_slow_mode_seldom_cost_a_contender_its_place),
        cmocka_unit_test(test_a_batch_is_long_enough_for_a_coarse_clock),
        cmocka_unit_test(test_sampling_by_hand_is_followed_even_for_a_laggard),
        cmocka_unit_test(test_a_cold_batch_is_one_call_with_no_warm_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
