/* The value of a knob or of a variable in an expression: an integer, or a name such as `float4`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "tuner/base/text.h"

struct value {
    int64_t number;       /* 0 for a name */
    char name[NAME_SIZE]; /* empty for an integer */
};

static inline bool value_is_name(const struct value *value)
{
    return value->name[0] != '\0';
}

static inline bool value_equal(const struct value *a, const struct value *b)
{
    return a->number == b->number && strcmp(a->name, b->name) == 0;
}
