/* "shard": [i, N], with which N daemons that are sent the same request each take a part of it. */
#pragma once

#include "daemon/request/bench_request.h"
#include "tuner/base/json_read.h"

/* Keeps every N-th problem from the i-th on, counted from 0, which may leave none. A problem counts
 * once, however many devices it is for. `json` is the field's value; NULL keeps all. */
bool shard_take(struct bench_request *request, const cJSON *json, struct error *error);
