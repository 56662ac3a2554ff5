/* The configs of one kernel on one problem: a grid with an axis for each knob, less what the rules
 * forbid. It may hold 10^12 points, so it is sampled and walked but never listed. A space borrows
 * its axes' values and its rules. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tuner/base/clock.h"
#include "tuner/base/rng.h"
#include "tuner/space/value.h"

enum { MAX_KNOBS = 32, MAX_KNOB_VALUES = 4096 };

/* A point is one config: for each axis, the position of the chosen value. Entries past the last
 * axis are 0. */
struct point {
    uint16_t at[MAX_KNOBS];
};

struct axis {
    const struct value *values; /* distinct, in the order in which they were listed */
    size_t count;               /* at least 1 */
    bool runtime;               /* a change along this axis needs no new build */
    uint32_t unrelated;         /* a bit for each axis that this one's rules do not read */
};

/* Returns the value's position, or the axis's count if it does not have the value. */
size_t axis_find(const struct axis *axis, const struct value *value);

/* Returns the position of the value, or else of the nearest number. */
uint16_t axis_nearest(const struct axis *axis, const struct value *value);

/* When work on a space must end. A zeroed one sets no limit. */
struct time_limit {
    const struct clock *clock;
    struct deadline deadline;
};

static inline bool time_limit_passed(const struct time_limit *limit)
{
    return limit->clock && deadline_passed(&limit->deadline, clock_now_s(limit->clock));
}

/* The rules are tested this many times between two readings of the clock. */
enum { TESTS_PER_CLOCK_READ = 256 };

struct space {
    struct axis axes[MAX_KNOBS];
    size_t axis_count;
    /* False if no legal point has these values on the axes up to `axis`. It is called for each axis
     * in turn, and only while the earlier ones passed. A point that passes on every axis is legal.
     * NULL allows every point. */
    bool (*allows)(void *rules, const struct point *point, size_t axis);
    void *rules;
    struct time_limit limit; /* The functions below give up once it has passed. */
};

enum walk {
    WALK_FOUND,
    WALK_END,
    WALK_GAVE_UP, /* legal points are too rare to find in some seconds, or in the time left */
};

/* The size of the grid, illegal points included. */
double space_grid_size(const struct space *space);

bool space_allows(const struct space *space, const struct point *point);

/* These two go through the legal points in order, with the last axis changing fastest. */
enum walk space_first(const struct space *space, struct point *point);
enum walk space_next(const struct space *space, struct point *point);

/* As space_first, but it gives up after a fraction of a second's tests. */
enum walk space_first_quickly(const struct space *space, struct point *point);

/* Returns the number of legal points, or `limit` + 1 if there are more or if they cannot be counted
 * quickly. */
size_t space_count(const struct space *space, size_t limit);

/* Draws a legal point, and returns false if none can be found. The draw is uniform, unless under
 * about 1 in 1,000 points is legal. */
bool space_sample(const struct space *space, struct rng *rng, struct point *point);

/* Finds a legal point by trying each axis's values in a random order. That is not uniform, but it
 * finds points that are too rare to be drawn. */
bool space_sample_by_walk(const struct space *space, struct rng *rng, struct point *point);

/* Moves `point` to a legal one nearby, if it is not legal itself. */
enum walk space_repair(const struct space *space, struct point *point);

/* Returns the point with its run-time axes at 0, so two points that share a build give the same
 * result. */
struct point space_build_of(const struct space *space, const struct point *point);

static inline bool point_equal(const struct point *a, const struct point *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}
