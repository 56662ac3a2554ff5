/* A job's "fits": for each kernel that it timed at three sizes or more, how the time grows. */
#pragma once

#include "tuner/base/json_write.h"
#include "tuner/catalog/catalog.h"

/* From the job's "results". N is the geometric mean of the dims that vary between them. */
bool fits_put(cJSON *job, const cJSON *results, const struct catalog *catalog, struct error *error);
