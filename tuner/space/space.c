#include "tuner/space/space.h"

#include <math.h>

#include <stdlib.h>

/* A test of the rules takes about 100 ns. */
enum {
    WALK_TESTS = 50000000,
    QUICK_TESTS = 2000000,
    UNIFORM_DRAWS = 4000,
    RESTARTS = 16,
};

/* A depth-first walk that leaves a branch as soon as a rule fails in it. Each axis is gone through
 * once round from its place in `origin`. When an axis has no value left, the walk goes straight
 * back to the last axis that had a part in that (Dechter's graph-based backjumping). */
struct walker {
    const struct space *space;
    long most_tests, tests;
    struct point origin;
    struct point skips;         /* how many values each axis passes over in a move */
    uint32_t blamed[MAX_KNOBS]; /* for each axis, those that the later axes' failures depend on */
};

static bool axis_allows(const struct space *space, const struct point *point, size_t axis)
{
    return !space->allows || space->allows(space->rules, point, axis);
}

/* Counts one test. Once this is false, it stays false. */
static bool may_test(struct walker *walker)
{
    if (++walker->tests % TESTS_PER_CLOCK_READ == 0 && time_limit_passed(&walker->space->limit))
        walker->most_tests = 0;
    return walker->tests <= walker->most_tests;
}

/* Moves to the next value of `*axis`, or of an earlier axis when it has none. */
static bool advance(struct walker *walker, struct point *point, size_t *axis)
{
    for (;;) {
        const struct axis *moved = &walker->space->axes[*axis];
        size_t at = point->at[*axis] + 1U + walker->skips.at[*axis];
        point->at[*axis] = (uint16_t)(at < moved->count ? at : at - moved->count);
        if (point->at[*axis] != walker->origin.at[*axis])
            return true;
        uint32_t causes = (walker->blamed[*axis] | ~moved->unrelated) & ((1U << *axis) - 1);
        if (!causes)
            return false;
        for (; *axis > 0 && !(causes >> *axis & 1); --*axis) {
            point->at[*axis] = walker->origin.at[*axis];
            walker->blamed[*axis] = 0;
        }
        walker->blamed[*axis] |= causes;
    }
}

/* The first legal point from `point` on, given that the axes before `axis` have passed. */
static enum walk descend(struct walker *walker, struct point *point, size_t axis)
{
    while (axis < walker->space->axis_count) {
        if (!may_test(walker))
            return WALK_GAVE_UP;
        if (axis_allows(walker->space, point, axis))
            axis++;
        else if (!advance(walker, point, &axis))
            return WALK_END;
    }
    return WALK_FOUND;
}

/* The next legal point after a legal one. No axis is jumped over, as each may lead to another. */
static enum walk step(struct walker *walker, struct point *point)
{
    if (walker->space->axis_count == 0)
        return WALK_END;
    size_t axis = walker->space->axis_count - 1;
    walker->blamed[axis] = UINT32_MAX;
    return advance(walker, point, &axis) ? descend(walker, point, axis) : WALK_END;
}

size_t axis_find(const struct axis *axis, const struct value *value)
{
    size_t at = 0;
    while (at < axis->count && !value_equal(&axis->values[at], value))
        at++;
    return at;
}

uint16_t axis_nearest(const struct axis *axis, const struct value *value)
{
    size_t nearest = axis_find(axis, value);
    if (nearest < axis->count)
        return (uint16_t)nearest;
    nearest = 0;
    for (size_t at = 1; at < axis->count; at++)
        if (fabs((double)axis->values[at].number - (double)value->number) <
            fabs((double)axis->values[nearest].number - (double)value->number))
            nearest = at;
    return (uint16_t)nearest;
}

double space_grid_size(const struct space *space)
{
    double size = 1;
    for (size_t axis = 0; axis < space->axis_count; axis++)
        size *= (double)space->axes[axis].count;
    return size;
}

bool space_allows(const struct space *space, const struct point *point)
{
    for (size_t axis = 0; axis < space->axis_count; axis++)
        if (!axis_allows(space, point, axis))
            return false;
    return true;
}

enum walk space_first(const struct space *space, struct point *point)
{
    *point = (struct point){0};
    return descend(&(struct walker){.space = space, .most_tests = WALK_TESTS}, point, 0);
}

enum walk space_first_quickly(const struct space *space, struct point *point)
{
    *point = (struct point){0};
    return descend(&(struct walker){.space = space, .most_tests = QUICK_TESTS}, point, 0);
}

enum walk space_next(const struct space *space, struct point *point)
{
    /* Other points may have been tested since this one, so show it to the rules again. */
    if (!space_allows(space, point))
        return WALK_END;
    struct walker walker = {.space = space, .most_tests = WALK_TESTS};
    return step(&walker, point);
}

size_t space_count(const struct space *space, size_t limit)
{
    struct walker walker = {.space = space, .most_tests = WALK_TESTS};
    struct point point = walker.origin;
    size_t count = 0;
    enum walk walk = descend(&walker, &point, 0);
    for (; walk == WALK_FOUND && count < limit; count++)
        walk = step(&walker, &point);
    return walk == WALK_END ? count : limit + 1;
}

/* Draws axis by axis, and stops at the first that a rule refuses. */
static bool draw(const struct space *space, struct rng *rng, struct point *point)
{
    for (size_t axis = 0; axis < space->axis_count; axis++) {
        point->at[axis] = (uint16_t)rng_below(rng, space->axes[axis].count);
        if (!axis_allows(space, point, axis))
            return false;
    }
    return true;
}

static bool are_coprime(size_t a, size_t b)
{
    return b == 0 ? a == 1 : are_coprime(b, a % b);
}

/* A stride that shares no factor with the axis's length visits each of its values once. */
static void shuffle(struct walker *walker, struct rng *rng)
{
    for (size_t axis = 0; axis < walker->space->axis_count; axis++) {
        size_t count = walker->space->axes[axis].count;
        uint64_t bits = rng_next(rng);
        size_t skip = (bits >> 32) % count;
        while (!are_coprime(count, skip + 1))
            skip--;
        walker->origin.at[axis] = (uint16_t)((uint32_t)bits % count);
        walker->skips.at[axis] = (uint16_t)skip;
    }
}

bool space_sample_by_walk(const struct space *space, struct rng *rng, struct point *point)
{
    enum walk walk = WALK_GAVE_UP;
    for (int i = 0; i < RESTARTS && walk == WALK_GAVE_UP && !time_limit_passed(&space->limit);
         i++) {
        struct walker walker = {.space = space, .most_tests = QUICK_TESTS / RESTARTS};
        shuffle(&walker, rng);
        *point = walker.origin;
        walk = descend(&walker, point, 0);
    }
    return walk == WALK_FOUND;
}

bool space_sample(const struct space *space, struct rng *rng, struct point *point)
{
    *point = (struct point){0};
    for (struct walker draws = {.space = space, .most_tests = UNIFORM_DRAWS}; may_test(&draws);)
        if (draw(space, rng, point))
            return true;
    return space_sample_by_walk(space, rng, point);
}

/* Moves to the nearest legal point that differs on one axis only. */
static enum walk repair_one_axis(struct walker *walker, struct point *point)
{
    const struct space *space = walker->space;
    struct point nearest = *point;
    int shortest = MAX_KNOB_VALUES;
    for (size_t axis = 0; axis < space->axis_count; axis++) {
        struct point moved = *point;
        for (size_t at = 0; at < space->axes[axis].count; at++) {
            int distance = abs((int)at - point->at[axis]);
            moved.at[axis] = (uint16_t)at;
            if (distance >= shortest)
                continue;
            if (!may_test(walker))
                return WALK_GAVE_UP;
            if (space_allows(space, &moved)) {
                nearest = moved;
                shortest = distance;
            }
        }
    }
    *point = nearest;
    return shortest < MAX_KNOB_VALUES ? WALK_FOUND : WALK_END;
}

enum walk space_repair(const struct space *space, struct point *point)
{
    struct walker walker = {.space = space, .most_tests = WALK_TESTS, .origin = *point};
    enum walk walk = space_allows(space, point) ? WALK_FOUND : repair_one_axis(&walker, point);
    return walk == WALK_END ? descend(&walker, point, 0) : walk;
}

struct point space_build_of(const struct space *space, const struct point *point)
{
    struct point build = *point;
    for (size_t axis = 0; axis < space->axis_count; axis++)
        if (space->axes[axis].runtime)
            build.at[axis] = 0;
    return build;
}
