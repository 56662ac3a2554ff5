/* A config: a value for every knob of a kernel. It carries the knobs' names, so a stored one can be
 * read and shown whatever has become of its kernel. */
#pragma once

#include <cjson/cJSON.h>

#include "tuner/base/error.h"
#include "tuner/space/space.h"

/* The knob that sets OpenMP's thread count. */
#define THREADS_KNOB "threads"

struct config {
    struct {
        char name[NAME_SIZE];
        struct value value;
    } knobs[MAX_KNOBS];
    size_t count;
};

/* Returns NULL if the config has no such knob. */
const struct value *config_get(const struct config *config, const char *name);

/* The order of the knobs does not matter. */
bool config_equal(const struct config *a, const struct config *b);

/* Returns text such as "mr=6 threads=2". */
struct label config_label(const struct config *config);

/* Reads an integer in any usual spelling, a boolean as 0 or 1, a real, or a text. knob_allows says
 * which of them may reach a compiler. */
bool value_from_json(const cJSON *json, const char *field, struct value *value,
                     struct error *error);
void value_put_json(cJSON *parent, const char *key, const struct value *value);

/* These read what config_to_json made, as an object or as text. */
bool config_from_json(const cJSON *object, struct config *config, struct error *error);
bool config_from_text(const char *text, struct config *config, struct error *error);
cJSON *config_to_json(const struct config *config);
