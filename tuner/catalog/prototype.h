/* An op's "call": a C prototype with every array's size written in, which stands for its "args" and
 * its "dims". docs/kernels.md describes it. */
#pragma once

#include <cjson/cJSON.h>

#include "tuner/base/error.h"

enum { ENTRY_SIZE = 128 };

/* The argument that stands for a function's return value. It comes last. */
#define RESULT_NAME "return_value"

struct prototype {
    char entry[ENTRY_SIZE]; /* The function's name, with any namespace and template arguments. */
    bool returns;
};

/* Returns the op as it would be written without "call", which the caller deletes. Its "args" may be
 * an object that adds fields to the arguments that it names. */
cJSON *prototype_expand(const cJSON *op, struct prototype *prototype, struct error *error);

/* Whether the text is a function's name such as blur, image::blur or blur<float, 4>. */
bool prototype_is_entry(const char *text);
