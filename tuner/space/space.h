/* The configs of one kernel on one problem: a grid with an axis for each knob, less what the rules
 * forbid. It may hold 10^12 points, so it is sampled and walked but never listed. A space borrows
 * its axes' values and its rules. */
#ifndef HONE_SPACE_H
#define HONE_SPACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tuner/base/rng.h"
#include "tuner/space/value.h"

enum { MAX_KNOBS = 32, MAX_KNOB_VALUES = 4096 };

/* For each axis, the position of the chosen value. Entries past the last axis are 0. */
struct point {
    uint16_t at[MAX_KNOBS];
};

struct axis {
    const struct value *values; /* distinct, in the order in which they were listed */
    size_t count;               /* at least 1 */
    bool runtime;               /* a change along this axis needs no new build */
};

struct space {
    struct axis axes[MAX_KNOBS];
    size_t axis_count;
    /* Tests the rules that can first be decided once the axes up to `axis` are set. It is called
     * for each axis in turn, and only while the earlier ones passed. NULL allows every point. */
    bool (*allows)(void *rules, const struct point *point, size_t axis);
    void *rules;
};

enum walk {
    WALK_FOUND,
    WALK_END,
    WALK_GAVE_UP, /* legal points are too rare to find in a fraction of a second */
};

/* The size of the grid, illegal points included. */
double space_grid_size(const struct space *space);

bool space_allows(const struct space *space, const struct point *point);

/* The legal points in order, the last axis running fastest. */
enum walk space_first(const struct space *space, struct point *point);
enum walk space_next(const struct space *space, struct point *point);

/* The number of legal points, or `limit` + 1 if there are more or they cannot be counted quickly.
 */
size_t space_count(const struct space *space, size_t limit);

/* A random legal point. The draw is uniform, unless under about 1 in 1,000 points is legal. False
 * if none can be found. */
bool space_sample(const struct space *space, struct rng *rng, struct point *point);

/* Moves `point` to a legal one nearby, if it is not legal itself. False if none can be found. */
bool space_repair(const struct space *space, struct point *point);

/* The same point with its run-time axes at 0: equal for two points that share a build. */
struct point space_build_of(const struct space *space, const struct point *point);

static inline bool point_equal(const struct point *a, const struct point *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

#endif
