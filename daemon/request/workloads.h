/* With "together", the problems of a request that differ only in their dims are one workload on
 * each device. It is tuned as a span, from their least dims to their greatest. */
#pragma once

#include "daemon/request/bench_request.h"

/* Gives each assignment its span, its weight and its workload's share of the budget. `json` is the
 * request, which has `shape_count` shapes. Refuses what cannot be tuned together. */
bool workloads_form(struct bench_request *request, const cJSON *json, size_t shape_count,
                    struct error *error);

/* Whether two assignments of such a request are in the same workload. */
bool workloads_share(const struct assignment *a, const struct assignment *b);

/* The request's "together" or "weights". An op may have a dim or an option of either name, and that
 * comes first. */
const cJSON *workloads_field(const cJSON *json, const struct op *op, const char *name);
