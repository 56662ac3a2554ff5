/* A suite is a named list of requests, read from a file in a folder called `suites`. The catalog
 * keeps the requests as text, since only the daemon can parse them. */
#pragma once

#include "tuner/catalog/manifest.h"

struct suite {
    char name[NAME_SIZE];
    const char *description;
    const char *requests; /* JSON: a list of objects, each with an "op" */
    bool measures_peaks;  /* its results are the device's roofline */
};

/* The suite lives in the manifest's arena. */
const struct suite *suite_load(const struct manifest *manifest, const cJSON *json);
