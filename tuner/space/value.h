/* The value of a knob or of a variable in an expression: an integer, or a text. Most texts are
 * names such as `float4`. A real that is not whole is kept as its shortest text. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "tuner/base/text.h"

enum { VALUE_TEXT_SIZE = 96 };

/* An empty `name` marks an integer, so the empty text is kept as this. */
#define EMPTY_TEXT " "

struct value {
    int64_t number;             /* 0 for a text */
    char name[VALUE_TEXT_SIZE]; /* empty for an integer */
};

static inline bool value_is_name(const struct value *value)
{
    return value->name[0] != '\0';
}

static inline bool value_equal(const struct value *a, const struct value *b)
{
    return a->number == b->number && strcmp(a->name, b->name) == 0;
}

/* Whether it is the text of a real. `real` may be NULL. */
bool value_is_real(const struct value *value, double *real);

/* Gives an integer if the real is whole. The real must be finite. */
struct value value_of_real(double real);

/* Takes the first `length` bytes. Fails if they are too many, or could not stand in a #define. */
bool value_of_text(struct value *value, const char *text, size_t length);
