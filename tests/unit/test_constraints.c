/* Spaces whose rules are expressions in the knobs p, q, r and s. */
#include "tuner/search/strategy.h"
#include "tuner/space/constraints.h"

#include "tests/unit/unit.h"

enum { KNOBS = 4, WIDE = 1000 };

struct puzzle {
    struct arena arena;
    struct value values[KNOBS][WIDE];
    const struct expr *items[KNOBS];
    struct constraints constraints;
    struct space space;
};

static struct puzzle puzzle;

/* Each knob has the first `count` of its values. `texts` ends with NULL. */
static void set_up_space(const char *const *texts, size_t count)
{
    static const struct scope scope = {.names = {"p", "q", "r", "s"}, .count = KNOBS};
    struct error error;
    arena_free(&puzzle.arena);
    puzzle.arena = (struct arena){0};
    puzzle.constraints = (struct constraints){.items = puzzle.items};
    puzzle.space = (struct space){.axis_count = KNOBS};
    for (; *texts; texts++) {
        const struct expr *item = expr_parse(&puzzle.arena, *texts, &scope, &error);
        assert_that(item, "%s: %s", *texts, error.message);
        puzzle.items[puzzle.constraints.count++] = item;
    }
    for (size_t axis = 0; axis < KNOBS; axis++)
        puzzle.space.axes[axis] = (struct axis){.values = puzzle.values[axis], .count = count};
    constraints_apply(&puzzle.constraints, &puzzle.space);
}

static void pose_up_to_a_thousand(const char *const *texts)
{
    for (size_t axis = 0; axis < KNOBS; axis++)
        for (size_t at = 0; at < WIDE; at++)
            puzzle.values[axis][at] = (struct value){.number = (int64_t)at + 1};
    set_up_space(texts, WIDE);
}

TEST(test_a_few_legal_configs_among_a_trillion_are_all_found)
{
    static const struct {
        size_t count;
        const char *texts[KNOBS];
    } cases[] = {
        {15, {"p + q + r + s >= 3998"}},
        {84, {"p + q + r + s == 10"}},
        {282, {"p * q * r * s == 1024"}},
        {12, {"p * q * r * s == 991 * 997"}},
        {35, {"8 % (p * q * r * s) == 0"}},
        {13, {"p ** 2 + q * q + r * r + s * s in [4, 18]"}},
        {1, {"((p * 1000 + q) * 1000 + r) * 1000 + s == 123456789012"}},
        {3, {"p == q == r == s and p % 300 == 0"}},
        {16, {"min(p, q, r, s) > 998"}},
        {2, {"q // 500 == 2 and r * q == 7000", "p * s % 1009 == 1", "s in range(5, 7)"}},
        {0, {"2 * p + 4 * q + 6 * r + 8 * s == 1001"}},
        {0, {"r * s == 1009"}},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        pose_up_to_a_thousand(cases[i].texts);
        size_t count = space_count(&puzzle.space, WIDE);
        assert_that(count == cases[i].count, "%s: %zu", cases[i].texts[0], count);
    }
}

/* Appends a random expression, in which `@` stands for another. */
static void random_expr(struct rng *rng, int depth, char *text, size_t size)
{
    static const char *const leaves[] = {"p", "q", "r", "s", "p",  "q",   "r",       "s",
                                         "0", "1", "2", "6", "-3", "'x'", "2 ** 62", "12"};
    static const char *const forms[] = {"(@ + @)",
                                        "(@ - @)",
                                        "(@ * @)",
                                        "(@ // @)",
                                        "(@ % @)",
                                        "((@) ** (@))",
                                        "ceil_div(@, @)",
                                        "min(@, @)",
                                        "max([@, @], @)",
                                        "(@ == @)",
                                        "(@ != @)",
                                        "(@ < @ <= @)",
                                        "(@ > @)",
                                        "(@ >= @)",
                                        "(not @)",
                                        "(@ and @)",
                                        "(@ or @)",
                                        "(@ if @ else @)",
                                        "(@ in [@, @])",
                                        "(@ not in [@])",
                                        "(@ in range(@, @, @))",
                                        "(@ in range(@))",
                                        "min([] + [@], @)",
                                        "(@ * @ == @)",
                                        "(@ % @ == @)",
                                        "(@ not in range(@, @))"};
    if (depth == 0 || rng_below(rng, 5) == 0) {
        text_append(text, size, "%s", leaves[rng_below(rng, LENGTH(leaves))]);
        return;
    }
    for (const char *at = forms[rng_below(rng, LENGTH(forms))]; *at; at++) {
        if (*at == '@')
            random_expr(rng, depth - 1, text, size);
        else
            text_append(text, size, "%c", *at);
    }
}

static void invent_values(struct rng *rng, struct value *values, size_t count)
{
    static const int64_t starts[] = {-7, -2, 0, 0, 1, 1, 2, 3, 12, INT64_MIN, INT64_MAX - 40};
    int64_t number = starts[rng_below(rng, LENGTH(starts))], step = 1 + (int64_t)rng_below(rng, 4);
    for (size_t at = 0; at < count; at++, number += step * (1 + (int64_t)rng_below(rng, 2)))
        values[at] = (struct value){.number = number};
    if (rng_below(rng, 10) == 0)
        values[0] = (struct value){0, "x"};
}

TEST(test_pruning_and_jumping_back_lose_no_legal_config)
{
    enum { COUNT = 3, GRID = COUNT * COUNT * COUNT * COUNT };
    struct rng rng = {1};
    size_t partly_legal = 0;
    for (int round = 0; round < 30000; round++) {
        char first[2048] = "", second[2048] = "";
        random_expr(&rng, 1 + round % 3, first, sizeof first);
        random_expr(&rng, round % 2, second, sizeof second);
        for (size_t axis = 0; axis < KNOBS; axis++)
            invent_values(&rng, puzzle.values[axis], COUNT);
        set_up_space((const char *[]){first, second, NULL}, COUNT);
        size_t legal = 0;
        for (size_t i = 0; i < GRID; i++) {
            struct value slots[KNOBS];
            for (size_t axis = 0, rest = i; axis < KNOBS; axis++, rest /= COUNT)
                slots[axis] = puzzle.values[axis][rest % COUNT];
            legal += expr_holds(puzzle.items[0], slots) && expr_holds(puzzle.items[1], slots);
        }
        size_t count = space_count(&puzzle.space, GRID);
        assert_that(count == legal, "%s, %s: %zu, not %zu", first, second, count, legal);
        struct point point;
        assert_int_equal(space_sample_by_walk(&puzzle.space, &rng, &point), legal > 0);
        partly_legal += legal > 0 && legal < GRID;
    }
    assert_true(partly_legal > 5000);
}

static double count_looks(void *looks)
{
    return ++*(double *)looks;
}

TEST(test_every_walk_ends_at_its_time_limit_and_when_cancelled)
{
    pose_up_to_a_thousand((const char *[]){"(p * q * r * s) ** 2 % 1009 == 11", NULL});
    double looks = 0;
    atomic_bool cancel = true;
    struct clock clock = {count_looks, &looks};
    struct deadline deadlines[] = {{3, NULL}, {INFINITY, &cancel}};
    for (size_t i = 0; i < LENGTH(deadlines); i++) {
        struct point point = {0};
        puzzle.space.limit = (struct time_limit){&clock, deadlines[i]};
        looks = 0;
        assert_int_equal(space_repair(&puzzle.space, &point), WALK_GAVE_UP);
        assert_int_equal(space_first(&puzzle.space, &point), WALK_GAVE_UP);
        assert_int_equal(space_count(&puzzle.space, 10), 11);
        assert_false(space_sample(&puzzle.space, &(struct rng){1}, &point));
        assert_in_range(looks, 4, 10);
    }
}

/* The number of trials that a strategy needs to reach p = 8, q = 2, r = 16 and s = 4. */
static size_t trials_to_the_best(const char *strategy, uint64_t seed)
{
    static const double best[KNOBS] = {3, 1, 4, 2};
    struct error error;
    struct search_options options = {.strategy = strategy_find(strategy, &error), .seed = seed};
    struct search *search =
        search_create(&options, &(struct search_space){&puzzle.space, NULL}, 1, &error);
    size_t trials = 0;
    for (double time_us = 2; time_us > 1; trials++) {
        struct proposal proposal;
        assert_int_equal(
            search_propose(search, (struct allowance){1000, INFINITY}, &proposal, &error),
            SEARCH_PROPOSED);
        time_us = 1;
        for (size_t axis = 0; axis < KNOBS; axis++)
            time_us += fabs(log2(proposal.point.at[axis] + 1) - best[axis]);
        proposal.time_us = time_us;
        assert_true(search_report(search, &proposal, &error));
    }
    search_free(search);
    return trials;
}

TEST(test_the_model_has_configs_to_choose_from_in_a_sparse_space)
{
    pose_up_to_a_thousand((const char *[]){"p * q * r * s == 1024", NULL});
    size_t total = 0;
    for (uint64_t seed = 0; seed < 4; seed++)
        total += trials_to_the_best("model", seed);
    assert_that(total / 4 < 100, "%zu trials, where chance takes 141", total / 4);
}

static int free_puzzle(void **state)
{
    (void)state;
    arena_free(&puzzle.arena);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_few_legal_configs_among_a_trillion_are_all_found),
        cmocka_unit_test(test_pruning_and_jumping_back_lose_no_legal_config),
        cmocka_unit_test(test_every_walk_ends_at_its_time_limit_and_when_cancelled),
        cmocka_unit_test(test_the_model_has_configs_to_choose_from_in_a_sparse_space),
    };
    return cmocka_run_group_tests(tests, NULL, free_puzzle);
}
