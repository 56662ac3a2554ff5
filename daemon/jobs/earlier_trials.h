/* Gives a search the stored trials of problems like its own: those of other shapes, of a kernel's
 * earlier source, of other conditions and of other devices. */
#pragma once

#include "daemon/core/json_forms.h"
#include "daemon/core/node.h"
#include "tuner/tuning/tuning.h"

/* The trials at `position` of the job are the search's own, and are left out. */
bool earlier_trials_teach(const struct node *node, const struct subject *subject, int64_t job_id,
                          int64_t position, struct tuning *tuning, struct error *error);
