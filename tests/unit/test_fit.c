#include "tuner/measure/fit.h"
#include "tuner/measure/roofline.h"

#include "tests/unit/unit.h"

/* Times of 3 N^power (log N)^log_power, alternately `wobble` times over and under that. */
static struct fit fit_of(double power, double log_power, double wobble)
{
    struct fit_point points[6];
    for (int i = 0; i < 6; i++) {
        double size = 16 << 2 * i;
        points[i] = (struct fit_point){size, 3 * pow(size, power) * pow(log2(size), log_power) *
                                                 (i % 2 ? wobble : 1 / wobble)};
    }
    struct fit fit;
    assert_true(fit_growth(points, 6, &fit));
    return fit;
}

TEST(test_each_curve_is_recognised)
{
    assert_string_equal(fit_of(1, 0, 1.01).big_o, "N");
    assert_string_equal(fit_of(1, 1, 1.01).big_o, "N log N");
    assert_string_equal(fit_of(2, 0, 1.01).big_o, "N^2");
    assert_string_equal(fit_of(2.8, 0, 1.01).big_o, "N^3");
    assert_near(fit_of(2.8, 0, 1).exponent, 2.8, 1e-9);
}

TEST(test_the_error_is_a_share_of_the_mean_time)
{
    /* The nearest line is 10 N, and the errors are 1, 1 and -1. */
    static const struct fit_point points[] = {{1, 11}, {2, 21}, {3, 29}};
    struct fit fit;
    assert_true(fit_growth(points, 3, &fit));
    assert_string_equal(fit.big_o, "N");
    assert_near(fit.rms, 3.0 / 61, 1e-9);
}

TEST(test_the_cost_of_a_call_at_small_sizes_does_not_hide_the_curve)
{
    struct fit_point points[10];
    for (int i = 0; i < 10; i++)
        points[i] = (struct fit_point){8 << i, 3 + 1.5e-5 * pow(8 << i, 3)};
    struct fit fit;
    assert_true(fit_growth(points, 10, &fit));
    assert_string_equal(fit.big_o, "N^3");
}

TEST(test_two_sizes_are_too_few_however_often_they_come)
{
    static const struct fit_point points[] = {{8, 1}, {16, 2}, {8, 1}, {16, 2}};
    assert_false(fit_growth(points, 4, &(struct fit){0}));
}

/* 100 GFLOP/s in f32; 50, 200 and 10 GB/s at 1 KB, 100 KB and 10 MB. */
static const struct roofline roofline = {{{TYPE_F32, 1e6, 1e3, 10},
                                          {TYPE_F32, 250, 1e3, 0.02},
                                          {TYPE_F32, 0, 1e5, 0.5},
                                          {TYPE_F32, 0, 1e7, 1000}},
                                         4};

TEST(test_bandwidth_is_bounded_by_the_next_size_down_or_any_larger)
{
    assert_near(roofline_gbytes_per_s(&roofline, 10), 200, 1e-9);
    assert_near(roofline_gbytes_per_s(&roofline, 9e6), 200, 1e-9);
    assert_near(roofline_gbytes_per_s(&roofline, 2e7), 10, 1e-9);
    assert_true(isnan(roofline_gbytes_per_s(&(struct roofline){0}, 1e3)));
}

TEST(test_arithmetic_is_known_only_for_the_dtypes_measured)
{
    assert_near(roofline_gflops(&roofline, TYPE_F32), 100, 1e-9);
    assert_near(roofline_gflops(&roofline, TYPE_C64), 100, 1e-9);
    assert_true(isnan(roofline_gflops(&roofline, TYPE_F64)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_curve_is_recognised),
        cmocka_unit_test(test_the_error_is_a_share_of_the_mean_time),
        cmocka_unit_test(test_the_cost_of_a_call_at_small_sizes_does_not_hide_the_curve),
        cmocka_unit_test(test_two_sizes_are_too_few_however_often_they_come),
        cmocka_unit_test(test_bandwidth_is_bounded_by_the_next_size_down_or_any_larger),
        cmocka_unit_test(test_arithmetic_is_known_only_for_the_dtypes_measured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
