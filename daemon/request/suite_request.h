/* A request that names a suite, as the requests that it stands for. */
#pragma once

#include "tuner/catalog/catalog.h"

/* A list of objects, which the caller deletes. Each is one of the suite's requests with the fields
 * of `json` over its own, on every device unless one of them says otherwise. An "op" in `json`
 * picks that op's requests, and a dim or an option goes only to the ops that have it. */
cJSON *suite_request_expand(const struct catalog *catalog, const struct suite *suite,
                            const cJSON *json, struct error *error);
