/* The JSON forms of the tuner's types, as clients see them and as the store keeps them. These
 * functions fail as those of json_write.h do. */
#pragma once

#include "tuner/base/json_write.h"
#include "tuner/device/device.h"
#include "tuner/playoff/outcome.h"

/* A problem on a device, under conditions: what a winner is the answer to. */
struct subject {
    struct problem problem;
    const struct device *device;
    struct conditions conditions;
};

void wire_put_option(cJSON *object, const struct op_option *option, int64_t value);

/* Options that are at their default are left out. */
cJSON *wire_problem(const struct problem *problem);

/* Adds "problem", "device" and the conditions to an object. */
void wire_put_subject(cJSON *object, const struct subject *subject);

/* Adds "cache", and "max_threads" on a CPU or "transfers" on a GPU. */
void wire_put_conditions(cJSON *object, const struct subject *subject);

/* The shortest body for POST /bench that tunes it. */
cJSON *wire_request(const struct subject *subject, const struct devices *devices);

/* Adds "time_us", "ci_us" and "samples". */
void wire_put_time(cJSON *object, struct estimate time_us, size_t samples);

cJSON *wire_provenance(const struct provenance *provenance);

/* A candidate with its time. It takes the kernel's name, as the kernel need not exist any more. */
cJSON *wire_timing(const char *kernel, bool library, const struct config *config,
                   struct estimate time_us, size_t samples, const struct problem *problem);
cJSON *wire_timings(const struct finalist *const *list, size_t count,
                    const struct problem *problem);

/* Adds "gflops" and "gbytes_per_s". */
void wire_put_rates(cJSON *object, const struct problem *problem, double time_us);

/* Adds to a timing the share of the roofline that it reaches. `roofline_us` may be NaN. */
void wire_put_roofline(cJSON *timing, double time_us, double roofline_us);

/* One of a job's "results". `by` ends with NULL. */
cJSON *wire_result(const struct subject *subject, const struct outcome *outcome,
                   const char *const *by, double roofline_us);

/* Adds "span", with the least and the greatest size of each dim, if the problem is one. */
void wire_put_span(cJSON *object, const struct problem *span);
