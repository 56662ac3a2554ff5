/* The rounds of a play-off, on invented machines. */
#include "tuner/base/text.h"
#include "tuner/playoff/playoff_state.h"

#include "tests/unit/machine.h"
#include "tests/unit/unit.h"

enum { RUNS = 40 };

static const struct machine machines[] = {
    {.jitter = 0.03, .drift = 0.8},
    {.jitter = 0.03, .outliers = 0.15},
    {.jitter = 0.03, .slow_mode = 0.25},
    {.jitter = 0.03, .tick_us = 25},
    {.jitter = 0.05, .drift = 0.3, .outliers = 0.05, .slow_mode = 0.1, .tick_us = 10},
};

struct game {
    struct machine machine;
    double true_us[3]; /* negative for one that fails at its fifth sample */
    struct finalist entrants[3];
    size_t first_in_round[3];
    size_t takes;
    double tick_us, settle_s; /* that each sample reports */
    double boost_s;           /* until then the first entrant is 10% faster */
    struct tuning tuning;
};

static bool take_sample(void *self, const struct task *task, const struct candidate *candidate,
                        const struct batch *batch, const struct deadline *deadline,
                        struct sample *sample, struct verdict *verdict, struct error *error)
{
    (void)task, (void)deadline, (void)error;
    struct game *game = self;
    size_t index = 0;
    while (candidate != &game->entrants[index].candidate)
        index++;
    if (game->true_us[index] < 0 && game->entrants[index].samples == 4) {
        verdict_set(verdict, TRIAL_CRASH, "it crashed");
        return true;
    }
    game->first_in_round[index] += game->takes++ % 2 == 0;
    double boost = index == 0 && game->machine.now_s < game->boost_s ? 0.9 : 1;
    *sample = (struct sample){.time_us = machine_time_us(
                                  &game->machine, fabs(game->true_us[index]) * boost, batch->calls),
                              .tick_us = game->tick_us,
                              .settle_s = game->settle_s};
    verdict_pass(verdict);
    return true;
}

static void play(struct game *game, size_t count, uint64_t seed, double allowed_s)
{
    struct clock clock = {machine_now_s, &game->machine};
    struct error error;
    struct finalist *entrants[] = {&game->entrants[0], &game->entrants[1], &game->entrants[2]};
    for (size_t i = 0; i < count; i++)
        entrants[i]->trial_us = fabs(game->true_us[i]);
    game->machine.rng = (struct rng){~seed};
    game->tuning.plan.budget_s = allowed_s;
    struct trial_context context = {.runner = {game, .sample = take_sample},
                                    .clock = &clock,
                                    .task.seed = seed,
                                    .sampling.calls_per_sample = 5};
    struct playoff playoff = {&game->tuning,         &context,
                              .entrants = entrants,  .entrant_count = count,
                              .aim_at_s = allowed_s, .deadline.at_s = INFINITY,
                              .error = &error};
    assert_true(playoff_play_rounds(&playoff));
}

TEST(test_200_us_beats_212_us_on_every_kind_of_machine)
{
    for (size_t kind = 0; kind < LENGTH(machines); kind++) {
        for (uint64_t seed = 0; seed < RUNS; seed++) {
            struct game game = {machines[kind], .true_us = {212, 200}};
            play(&game, 2, seed, 5);
            assert_that(finalist_beats(&game.entrants[1], &game.entrants[0]),
                        "machine %zu, seed %d", kind, (int)seed);
            arena_free(&game.tuning.arena);
        }
    }
}

TEST(test_rounds_before_the_power_limiter_has_settled_do_not_count)
{
    struct game unaware = {.true_us = {212, 200}, .boost_s = 0.5};
    struct game game = {.true_us = {212, 200}, .boost_s = 0.5, .settle_s = 0.5};
    play(&unaware, 2, 1, 5);
    play(&game, 2, 1, 5);
    assert_true(finalist_beats(&unaware.entrants[0], &unaware.entrants[1]));
    assert_true(finalist_beats(&game.entrants[1], &game.entrants[0]));
    arena_free(&unaware.tuning.arena);
    arena_free(&game.tuning.arena);
}

TEST(test_a_short_play_off_keeps_most_of_its_time_for_rounds_that_count)
{
    struct game game = {.true_us = {212, 200}, .settle_s = 0.5};
    play(&game, 2, 1, 0.04);
    assert_true(game.entrants[1].samples >= 14);
    arena_free(&game.tuning.arena);
}

TEST(test_equal_readings_give_an_interval_of_one_tick_and_no_scatter)
{
    struct game game = {.true_us = {4.096}, .tick_us = 1.024};
    play(&game, 1, 1, 5);
    struct estimate time_us = game.entrants[0].time_us;
    assert_that(fabs(time_us.low - 3.584) < 1e-9 && fabs(time_us.high - 4.608) < 1e-9, "%g to %g",
                time_us.low, time_us.high);
    assert_true(finalist_spread(&game.entrants[0]) == 0);
    arena_free(&game.tuning.arena);
}

TEST(test_equals_are_told_apart_no_more_often_than_chance_allows)
{
    int told_apart = 0, clearly = 0;
    for (size_t kind = 0; kind < LENGTH(machines); kind++) {
        for (uint64_t seed = 0; seed < RUNS; seed++) {
            struct game game = {machines[kind], .true_us = {200, 200}};
            play(&game, 2, seed, 5);
            for (int i = 0; i < 2; i++) {
                told_apart += finalist_beats(&game.entrants[i], &game.entrants[!i]);
                clearly += finalist_clearly_beats(&game.entrants[i], &game.entrants[!i]);
            }
            arena_free(&game.tuning.arena);
        }
    }
    assert_in_range(told_apart, 0, LENGTH(machines) * RUNS / 50);
    assert_in_range(clearly, 0, LENGTH(machines) * RUNS / 200);
}

TEST(test_outliers_do_not_move_the_reported_time)
{
    struct game game = {{.jitter = 0.01, .outliers = 0.2}, .true_us = {200}};
    play(&game, 1, 1, 5);
    assert_near(game.entrants[0].time_us.median, 200, 0.01);
    arena_free(&game.tuning.arena);
}

TEST(test_the_order_within_a_round_changes)
{
    struct game game = {{.jitter = 0.5}, .true_us = {200, 200}};
    play(&game, 2, 1, 5);
    assert_near(game.first_in_round[0], (double)game.first_in_round[1], 0.4);
    arena_free(&game.tuning.arena);
}

TEST(test_the_beaten_retire_unless_they_lead_a_group)
{
    struct game game = {{.jitter = 0.01}, .true_us = {200, 300, 300}, .entrants[2].group = 1};
    play(&game, 3, 1, 5);
    assert_true(game.entrants[1].samples < game.entrants[0].samples);
    assert_int_equal(game.entrants[2].samples, game.entrants[0].samples);
    arena_free(&game.tuning.arena);
}

TEST(test_one_that_is_far_behind_and_slow_leaves_the_time_to_the_others)
{
    struct game game = {{.jitter = 0.3}, .true_us = {200, 200, 1e4}, .entrants[2].group = 1};
    play(&game, 3, 1, 0.6);
    assert_int_equal(game.entrants[2].samples, 3);
    assert_true(game.entrants[0].samples > 100);
    arena_free(&game.tuning.arena);
}

TEST(test_it_goes_on_without_an_entrant_that_fails)
{
    struct game game = {{.jitter = 0.01}, .true_us = {-100, 200}};
    play(&game, 2, 1, 5);
    assert_true(game.entrants[0].failed && !game.entrants[1].retired);
    assert_true(game.entrants[1].samples >= 20);
    arena_free(&game.tuning.arena);
}

TEST(test_it_ends_within_its_time)
{
    struct game game = {{.jitter = 0.3}, .true_us = {2e4, 2e4, 2e4}};
    play(&game, 3, 1, 3);
    assert_true(game.machine.now_s > 2.5 && game.machine.now_s < 3.05);
    arena_free(&game.tuning.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_200_us_beats_212_us_on_every_kind_of_machine),
        cmocka_unit_test(test_rounds_before_the_power_limiter_has_settled_do_not_count),
        cmocka_unit_test(test_a_short_play_off_keeps_most_of_its_time_for_rounds_that_count),
        cmocka_unit_test(test_equal_readings_give_an_interval_of_one_tick_and_no_scatter),
        cmocka_unit_test(test_equals_are_told_apart_no_more_often_than_chance_allows),
        cmocka_unit_test(test_outliers_do_not_move_the_reported_time),
        cmocka_unit_test(test_the_order_within_a_round_changes),
        cmocka_unit_test(test_the_beaten_retire_unless_they_lead_a_group),
        cmocka_unit_test(test_one_that_is_far_behind_and_slow_leaves_the_time_to_the_others),
        cmocka_unit_test(test_it_goes_on_without_an_entrant_that_fails),
        cmocka_unit_test(test_it_ends_within_its_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
