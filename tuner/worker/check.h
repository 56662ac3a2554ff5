/* The op's side of checking a call: by the op's own check, or against its reference. An error with
 * the code ERROR_INVALID is a judgement, and any other is a fault of the machine. */
#pragma once

#include "tuner/worker/workspace.h"

/* Makes the workspace ready for a call that will be checked. It judges that the reference has no
 * proper result for these inputs. */
bool check_prepare(struct workspace *workspace, const struct workload *workload, int round,
                   struct error *error);

/* Judges what the calls since then have left. `each_element` is as in reference_compare. */
bool check_verify(struct workspace *workspace, bool each_element, struct error *error);
