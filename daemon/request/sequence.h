/* Whole numbers given as one, as a list, or as a range: {"from": 8, "to": 2048, "times": 2}, or
 * with "step" in place of "times". Both ends belong to a range. */
#pragma once

#include "tuner/base/arena.h"
#include "tuner/base/json_read.h"

struct sequence {
    int64_t *values;
    size_t count;
};

struct sequence_bounds {
    int64_t least, most; /* of a value */
    size_t longest;
    /* If this is set, a range ends with its "to", wherever its steps fall, and may be written as
     * "1..64". */
    bool is_span;
};

/* The values live in the arena. There is at least one. */
bool sequence_read(const cJSON *json, const char *field, const struct sequence_bounds *bounds,
                   struct arena *arena, struct sequence *sequence, struct error *error);
