#include "tuner/base/rng.h"
#include "tuner/measure/statistics.h"

#include "tests/unit/unit.h"

TEST(test_the_interval_has_the_ranks_of_the_sign_tests_table)
{
    static const int lowest_rank[][2] = {{1, 1},  {5, 1},    {8, 1},       {9, 2},
                                         {20, 6}, {100, 40}, {10000, 4902}};
    static double values[10000];
    for (size_t i = 0; i < sizeof lowest_rank / sizeof *lowest_rank; i++) {
        int count = lowest_rank[i][0], rank = lowest_rank[i][1];
        for (int j = 0; j < count; j++)
            values[j] = count - j;
        struct estimate estimate = estimate_median(values, (size_t)count);
        assert_near(estimate.median, (count + 1) / 2.0, 0);
        assert_near(estimate.low, rank, 0);
        assert_near(estimate.high, count + 1 - rank, 0);
    }
}

TEST(test_the_interval_holds_the_true_median_of_a_skewed_series_19_times_in_20)
{
    struct rng rng = {1};
    int held = 0;
    for (int run = 0; run < 2000; run++) {
        double values[30];
        for (int i = 0; i < 30; i++)
            values[i] = 1 / (1 - rng_real(&rng)); /* its median is 2, and it has no mean */
        struct estimate estimate = estimate_median(values, 30);
        held += estimate.low <= 2 && 2 <= estimate.high;
    }
    assert_in_range(held, 1890, 1945);
}

static bool is_faster_by(double share, size_t pairs)
{
    double a[30], b[30];
    for (size_t i = 0; i < pairs; i++) {
        b[i] = 100 + 50 * (double)i;
        a[i] = b[i] * (1 - share);
    }
    return ratio_is_faster(estimate_ratio(a, b, pairs));
}

TEST(test_within_two_percent_is_a_tie_however_sure)
{
    assert_false(is_faster_by(0.015, 30));
    assert_true(is_faster_by(0.025, 30));
}

TEST(test_a_few_pairs_show_only_a_wide_gap)
{
    assert_false(is_faster_by(0.9, 0));
    assert_false(is_faster_by(0.1, 1));
    assert_true(is_faster_by(0.3, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_interval_has_the_ranks_of_the_sign_tests_table),
        cmocka_unit_test(test_the_interval_holds_the_true_median_of_a_skewed_series_19_times_in_20),
        cmocka_unit_test(test_within_two_percent_is_a_tie_however_sure),
        cmocka_unit_test(test_a_few_pairs_show_only_a_wide_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
