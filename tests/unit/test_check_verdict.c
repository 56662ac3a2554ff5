#include "clients/cli/check_verdict.h"

#include "tests/unit/unit.h"
#include "tuner/base/rng.h"

enum verdict { HOLDS, NOISY, SLOWER };
enum { RUNS = 2000 };

static struct timing timing_at(double time_us)
{
    return (struct timing){time_us, 0.99 * time_us, 1.01 * time_us, false};
}

/* The looks are taken in turn from the list, as the command would take them. */
static enum verdict judge(struct evidence evidence, const struct look *looks, size_t count,
                          double drift_elsewhere)
{
    evidence.tolerance = 0.1;
    while (evidence.count < MOST_LOOKS) {
        evidence.looks[evidence.count] = looks[evidence.count % count];
        evidence.count++;
        if (evidence_holds(&evidence))
            return HOLDS;
    }
    return evidence_doubt(&evidence, drift_elsewhere) ? NOISY : SLOWER;
}

/* Of changed code whose baseline is 100 us. */
#define JUDGE(drift_elsewhere, ...)                                                                \
    judge((struct evidence){.baseline = timing_at(100)}, (struct look[]){__VA_ARGS__},             \
          sizeof((struct look[]){__VA_ARGS__}) / sizeof(struct look), drift_elsewhere)

static struct look alone(double time_us)
{
    return (struct look){timing_at(time_us), NAN, NAN};
}

static struct look beside(double time_us, double drift)
{
    return (struct look){timing_at(time_us), drift, drift};
}

TEST(test_a_steady_time_is_judged_by_the_tolerance)
{
    assert_int_equal(JUDGE(1, alone(50)), HOLDS);
    assert_int_equal(JUDGE(1, alone(109)), HOLDS);
    assert_int_equal(JUDGE(1, alone(111)), NOISY);
    assert_int_equal(JUDGE(1, alone(115)), SLOWER);
    assert_int_equal(JUDGE(1, alone(130), alone(132), alone(240)), SLOWER);
}

TEST(test_what_the_machine_could_explain_is_too_noisy)
{
    struct look disturbed = alone(130);
    disturbed.timing.noisy = true;
    assert_int_equal(JUDGE(1, disturbed, disturbed, alone(130)), NOISY);
    assert_int_equal(JUDGE(1, alone(100), alone(180), alone(180), alone(180)), NOISY);
    assert_int_equal(JUDGE(1, alone(115), alone(150), alone(170)), NOISY);
    assert_int_equal(JUDGE(1, beside(130, 1.3)), NOISY);
    assert_int_equal(JUDGE(1.3, alone(130)), NOISY);
    assert_int_equal(JUDGE(1.3, alone(200)), SLOWER);
    assert_int_equal(JUDGE(1.3, beside(130, 1)), SLOWER);
}

TEST(test_a_fast_machine_or_a_vague_baseline_hides_no_loss)
{
    assert_int_equal(JUDGE(1, beside(100, 0.77)), NOISY);
    struct evidence vague = {.baseline = {130, 100, 200, true}};
    assert_int_equal(judge(vague, (struct look[]){alone(130)}, 1, 1), NOISY);
}

/* A shared host: spells of about five looks in which all is 1.8 times as slow, for 15% of the time,
 * or a third faster, for 10%. */
static double next_speed(struct rng *rng, double *spell)
{
    if (*spell == 0 || rng_real(rng) < 0.2) {
        double draw = rng_real(rng);
        *spell = draw < 0.15 ? 1.8 : draw < 0.25 ? 0.67 : 1;
    }
    return *spell;
}

static void simulate(double loss, bool unchanged, bool has_control, size_t counts[SLOWER + 1])
{
    struct rng rng = {9};
    counts[HOLDS] = counts[NOISY] = counts[SLOWER] = 0;
    for (size_t run = 0; run < RUNS; run++) {
        double then = next_speed(&rng, &(double){0}), spell = 0;
        struct look looks[MOST_LOOKS];
        for (size_t i = 0; i < MOST_LOOKS; i++) {
            double now = next_speed(&rng, &spell);
            looks[i] = alone(100 * loss * now * (1 + 0.04 * rng_real(&rng)));
            if (has_control)
                looks[i].drift = looks[i].most_drift = now / then * (1 + 0.04 * rng_real(&rng));
        }
        struct evidence evidence = {.baseline = timing_at(100 * then), .unchanged = unchanged};
        counts[judge(evidence, looks, MOST_LOOKS, 1)]++;
    }
}

TEST(test_on_a_shared_host_unchanged_code_is_never_slower)
{
    size_t counts[SLOWER + 1];
    simulate(1, true, false, counts);
    assert_true(counts[SLOWER] == 0 && counts[HOLDS] > RUNS * 0.85);
    simulate(1, true, true, counts);
    assert_int_equal(counts[HOLDS], RUNS);
}

TEST(test_on_a_shared_host_a_control_rules_out_both_mistakes)
{
    size_t counts[SLOWER + 1];
    simulate(1, false, true, counts);
    assert_true(counts[SLOWER] == 0 && counts[HOLDS] > RUNS * 0.85);
    simulate(1.3, false, true, counts);
    assert_true(counts[HOLDS] == 0 && counts[SLOWER] > RUNS * 0.75);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_steady_time_is_judged_by_the_tolerance),
        cmocka_unit_test(test_what_the_machine_could_explain_is_too_noisy),
        cmocka_unit_test(test_a_fast_machine_or_a_vague_baseline_hides_no_loss),
        cmocka_unit_test(test_on_a_shared_host_unchanged_code_is_never_slower),
        cmocka_unit_test(test_on_a_shared_host_a_control_rules_out_both_mistakes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
