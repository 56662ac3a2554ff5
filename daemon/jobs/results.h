/* A job's stored results, as clients see them. */
#pragma once

#include "daemon/core/json_forms.h"
#include "daemon/core/node.h"

/* Adds them to `list`, each with its "position". Each is set against the roofline as it is now, as
 * a winner is: the peaks may have been measured since. */
bool results_read(const struct node *node, const struct catalog *catalog, int64_t job_id,
                  cJSON *list, struct error *error);

/* What a parsed result or trial is about. False if its op or device is no longer as it was. */
bool results_subject(const struct node *node, const struct catalog *catalog, const cJSON *result,
                     struct subject *subject);
