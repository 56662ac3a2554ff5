#include <stdlib.h>

#include "daemon/winners/shape_tree.h"

#include "tests/unit/unit.h"

enum { SHAPES = 600, QUERIES = 100 };

static int64_t draw_dim(unsigned short *seed)
{
    return (int64_t)exp2(31 * erand48(seed));
}

static double squared_distance(const struct problem *a, const struct problem *b)
{
    double sum = 0;
    for (size_t i = 0; i < a->op->dim_count; i++)
        sum += pow(log2((double)a->dims[i] / (double)b->dims[i]), 2);
    return sum;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static struct shape_tree tree_of(const struct problem *shapes, size_t count)
{
    struct shape_tree tree = {0};
    struct error error;
    for (size_t i = 0; i < count; i++)
        assert_true(shape_tree_add(&tree, &shapes[i], &error));
    return tree;
}

static size_t nearest_to(const struct shape_tree *tree, const struct problem *from)
{
    struct error error;
    struct neighbour *found = shape_tree_nearest(tree, from, 1, &error);
    assert_that(found, "%s", error.message);
    size_t index = found->index;
    free(found);
    return index;
}

static void compare_with_a_plain_search(const struct op *op, bool are_squares_in_order)
{
    static struct problem shapes[SHAPES];
    unsigned short seed[3] = {1, 2, (unsigned short)op->dim_count};
    for (size_t i = 0; i < SHAPES; i++) {
        shapes[i].op = op;
        for (size_t dim = 0; dim < op->dim_count; dim++)
            shapes[i].dims[dim] = are_squares_in_order ? (int64_t)i + 1 : draw_dim(seed);
    }
    struct shape_tree tree = tree_of(shapes, SHAPES);
    for (size_t query = 0; query < QUERIES; query++) {
        static const size_t counts[] = {1, 2, 16, SHAPES};
        struct problem from = {.op = op};
        double distances[SHAPES];
        struct error error;
        for (size_t dim = 0; dim < op->dim_count; dim++)
            from.dims[dim] = draw_dim(seed);
        for (size_t i = 0; i < SHAPES; i++)
            distances[i] = squared_distance(&shapes[i], &from);
        qsort(distances, SHAPES, sizeof *distances, ascending);
        struct neighbour *found = shape_tree_nearest(&tree, &from, counts[query % 4], &error);
        assert_that(found, "%s", error.message);
        for (size_t i = 0; i < counts[query % 4]; i++)
            assert_true(fabs(squared_distance(&shapes[found[i].index], &from) - distances[i]) <
                        1e-8);
        free(found);
    }
    shape_tree_free(&tree);
}

TEST(test_it_finds_what_a_plain_search_does)
{
    static struct op op;
    for (op.dim_count = 1; op.dim_count <= MAX_DIMS; op.dim_count++) {
        compare_with_a_plain_search(&op, false);
        compare_with_a_plain_search(&op, true);
    }
}

TEST(test_of_two_as_near_the_larger_comes_first)
{
    static const struct op op = {.dim_count = 1};
    const struct problem shapes[] = {
        {&op, .dims = {50}}, {&op, .dims = {200}}, {&op, .dims = {800}}};
    struct shape_tree tree = tree_of(shapes, 3);
    assert_int_equal(nearest_to(&tree, &(struct problem){&op, .dims = {100}}), 1);
    assert_int_equal(nearest_to(&tree, &(struct problem){&op, .dims = {400}}), 2);
    shape_tree_free(&tree);
}

TEST(test_a_shape_is_its_own_nearest_however_close_the_next)
{
    static const struct op op = {.dim_count = 1};
    static struct problem shapes[SHAPES];
    for (size_t i = 0; i < SHAPES; i++)
        shapes[i] = (struct problem){&op, .dims = {MAX_DIM - (int64_t)i}};
    struct shape_tree tree = tree_of(shapes, SHAPES);
    for (size_t i = 0; i < SHAPES; i++)
        assert_int_equal(nearest_to(&tree, &shapes[i]), i);
    shape_tree_free(&tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_it_finds_what_a_plain_search_does),
        cmocka_unit_test(test_of_two_as_near_the_larger_comes_first),
        cmocka_unit_test(test_a_shape_is_its_own_nearest_however_close_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
