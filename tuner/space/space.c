#include "tuner/space/space.h"

#include <stdlib.h>

enum {
    WALK_STEPS = 2000000, /* about 0.1 s of rules */
    UNIFORM_DRAWS = 4000,
    RESTARTS = 16,
};

/* A depth-first walk that leaves a branch as soon as a rule fails in it. Each axis is gone through
 * once round from its place in `origin`. */
struct walker {
    const struct space *space;
    struct point origin;
    long steps_left;
};

static bool axis_allows(const struct space *space, const struct point *point, size_t axis)
{
    return !space->allows || space->allows(space->rules, point, axis);
}

/* Moves to the next value of `*axis`, or of an earlier axis when it has none. */
static bool advance(const struct walker *walker, struct point *point, size_t *axis)
{
    for (;; --*axis) {
        point->at[*axis] = (uint16_t)((point->at[*axis] + 1U) % walker->space->axes[*axis].count);
        if (point->at[*axis] != walker->origin.at[*axis])
            return true;
        if (*axis == 0)
            return false;
    }
}

/* The first legal point from `point` on, given that the axes before `axis` have passed. */
static enum walk descend(struct walker *walker, struct point *point, size_t axis)
{
    while (axis < walker->space->axis_count) {
        if (walker->steps_left-- <= 0)
            return WALK_GAVE_UP;
        if (axis_allows(walker->space, point, axis))
            axis++;
        else if (!advance(walker, point, &axis))
            return WALK_END;
    }
    return WALK_FOUND;
}

static enum walk step(struct walker *walker, struct point *point)
{
    if (walker->space->axis_count == 0)
        return WALK_END;
    size_t axis = walker->space->axis_count - 1;
    return advance(walker, point, &axis) ? descend(walker, point, axis) : WALK_END;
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
    struct walker walker = {.space = space, .steps_left = WALK_STEPS};
    *point = walker.origin;
    return descend(&walker, point, 0);
}

enum walk space_next(const struct space *space, struct point *point)
{
    /* Other points may have been tested since this one, so show it to the rules again. */
    if (!space_allows(space, point))
        return WALK_END;
    struct walker walker = {.space = space, .steps_left = WALK_STEPS};
    return step(&walker, point);
}

size_t space_count(const struct space *space, size_t limit)
{
    struct walker walker = {.space = space, .steps_left = WALK_STEPS};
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

bool space_sample(const struct space *space, struct rng *rng, struct point *point)
{
    *point = (struct point){0};
    for (int i = 0; i < UNIFORM_DRAWS; i++)
        if (draw(space, rng, point))
            return true;
    for (int i = 0; i < RESTARTS; i++) {
        struct walker walker = {.space = space, .steps_left = WALK_STEPS / RESTARTS};
        for (size_t axis = 0; axis < space->axis_count; axis++)
            walker.origin.at[axis] = (uint16_t)rng_below(rng, space->axes[axis].count);
        *point = walker.origin;
        enum walk walk = descend(&walker, point, 0);
        if (walk != WALK_GAVE_UP)
            return walk == WALK_FOUND;
    }
    return space_first(space, point) == WALK_FOUND;
}

/* The legal point that the shortest move along one axis reaches. */
static bool nudge(const struct space *space, struct point *point)
{
    struct point nearest = *point;
    int shortest = MAX_KNOB_VALUES;
    for (size_t axis = 0; axis < space->axis_count; axis++) {
        struct point moved = *point;
        for (size_t at = 0; at < space->axes[axis].count; at++) {
            int distance = abs((int)at - point->at[axis]);
            moved.at[axis] = (uint16_t)at;
            if (distance < shortest && space_allows(space, &moved)) {
                nearest = moved;
                shortest = distance;
            }
        }
    }
    *point = nearest;
    return shortest < MAX_KNOB_VALUES;
}

bool space_repair(const struct space *space, struct point *point)
{
    if (space_allows(space, point) || nudge(space, point))
        return true;
    struct walker walker = {.space = space, .origin = *point, .steps_left = WALK_STEPS};
    return descend(&walker, point, 0) == WALK_FOUND;
}

struct point space_build_of(const struct space *space, const struct point *point)
{
    struct point build = *point;
    for (size_t axis = 0; axis < space->axis_count; axis++)
        if (space->axes[axis].runtime)
            build.at[axis] = 0;
    return build;
}
