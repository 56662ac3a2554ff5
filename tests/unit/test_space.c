#include "tuner/space/point_set.h"

#include "tests/unit/unit.h"

static struct space grid(size_t axes, size_t values,
                         bool (*allows)(void *, const struct point *, size_t))
{
    struct space space = {.axis_count = axes, .allows = allows};
    for (size_t axis = 0; axis < axes; axis++)
        space.axes[axis].count = values;
    return space;
}

static bool rising(void *rules, const struct point *point, size_t axis)
{
    (void)rules;
    return axis == 0 || point->at[axis] > point->at[axis - 1];
}

static bool all_alike(void *rules, const struct point *point, size_t axis)
{
    (void)rules;
    return point->at[axis] == point->at[0];
}

static bool never_at_the_end(void *rules, const struct point *point, size_t axis)
{
    (void)rules, (void)point;
    return axis < 3;
}

TEST(test_a_walk_visits_every_legal_point_once)
{
    struct space space = grid(3, 6, rising);
    struct point point;
    struct point_set seen = {0};
    struct error error;
    size_t steps = 0;
    for (enum walk walk = space_first(&space, &point); walk == WALK_FOUND;
         walk = space_next(&space, &point)) {
        assert_true(point.at[0] < point.at[1] && point.at[1] < point.at[2]);
        assert_true(point_set_add(&seen, &point, &error));
        steps++;
    }
    assert_int_equal(steps, 20); /* 6 choose 3 */
    assert_int_equal(seen.count, 20);
    assert_int_equal(space_count(&space, 20), 20);
    assert_int_equal(space_count(&space, 19), 20);
    assert_int_equal(space_count(&space, 5), 6);
    point_set_free(&seen);
}

TEST(test_samples_are_uniform_over_the_legal_points)
{
    struct space space = grid(2, 4, rising);
    struct rng rng = {1};
    int hits[4][4] = {0};
    for (int i = 0; i < 12000; i++) {
        struct point point;
        assert_true(space_sample(&space, &rng, &point));
        hits[point.at[0]][point.at[1]]++;
    }
    for (int a = 0; a < 4; a++)
        for (int b = 0; b < 4; b++)
            assert_near(hits[a][b], a < b ? 2000 : 0, 0.1);
}

TEST(test_a_thousand_legal_points_are_found_among_a_trillion)
{
    struct space space = grid(4, 1000, all_alike);
    struct rng rng = {2};
    struct point_set seen = {0};
    struct error error;
    assert_near(space_grid_size(&space), 1e12, 0);
    for (int i = 0; i < 50; i++) {
        struct point point;
        assert_true(space_sample(&space, &rng, &point));
        assert_true(space_allows(&space, &point));
        assert_true(point_set_add(&seen, &point, &error));
    }
    assert_in_range(seen.count, 45, 50);
    point_set_free(&seen);
}

TEST(test_a_huge_space_with_no_legal_point_is_given_up)
{
    struct space space = grid(4, 1000, never_at_the_end);
    struct point point;
    assert_int_equal(space_first_quickly(&space, &point), WALK_GAVE_UP);
    assert_false(space_sample(&space, &(struct rng){3}, &point));
    space.limit = (struct time_limit){&monotonic_clock, {0, NULL}};
    assert_int_equal(space_repair(&space, &point), WALK_GAVE_UP);
}

TEST(test_repair_makes_the_shortest_move)
{
    struct space space = grid(3, 10, rising);
    struct point point = {{4, 5, 5}};
    assert_int_equal(space_repair(&space, &point), WALK_FOUND);
    assert_true(point_equal(&point, &(struct point){{4, 5, 6}}));
    point = (struct point){{9, 5, 0}};
    assert_true(space_repair(&space, &point) == WALK_FOUND && space_allows(&space, &point));
}

TEST(test_a_kernel_with_no_knobs_has_one_config)
{
    struct space space = grid(0, 0, NULL);
    assert_int_equal(space_count(&space, 10), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_walk_visits_every_legal_point_once),
        cmocka_unit_test(test_samples_are_uniform_over_the_legal_points),
        cmocka_unit_test(test_a_thousand_legal_points_are_found_among_a_trillion),
        cmocka_unit_test(test_a_huge_space_with_no_legal_point_is_given_up),
        cmocka_unit_test(test_repair_makes_the_shortest_move),
        cmocka_unit_test(test_a_kernel_with_no_knobs_has_one_config),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
