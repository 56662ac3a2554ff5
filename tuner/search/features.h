/* The inputs by which the model tells how alike two points are, made from their knobs' values.
 *
 * An axis of integers gives a value's position among the sorted values and, if the axis has both
 * kinds, whether it is a power of two. Any two names are equally far apart. An axis with one value
 * gives nothing. */
#pragma once

#include "tuner/base/arena.h"
#include "tuner/search/settings.h"
#include "tuner/space/space.h"

enum { MAX_FEATURES = 2 * MAX_KNOBS };

/* An axis with more than one value. */
struct free_axis {
    size_t axis;
    size_t count;
    bool ordered;     /* it has only integers */
    uint16_t *rank;   /* of each listed value, from the least */
    uint16_t *listed; /* the inverse of `rank` */
};

struct feature {
    size_t axis;
    float *of_value;
    bool marks_powers; /* 1 for a power of two, and else 0 */
};

struct features {
    struct free_axis axes[MAX_KNOBS];
    size_t axis_count;
    struct feature inputs[MAX_FEATURES];
    float weights[MAX_FEATURES]; /* the inverse square of the length scale; 0 past `count` */
    size_t count;
};

/* `features` starts zeroed. Its tables live in the arena. */
bool features_init(struct features *features, const struct space *space,
                   const struct model_settings *settings, struct arena *arena, struct error *error);

/* `inputs` has room for MAX_FEATURES. */
void features_of(const struct features *features, const struct point *point, float *inputs);

/* How many of a point's knobs could be a power of two, and are not. */
float features_oddness(const struct features *features, const float *inputs);
