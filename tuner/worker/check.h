/* Prepares the inputs of a call and verifies its outputs, by the op's own check or against its
 * reference. An error with the code ERROR_INVALID blames the kernel or the reference. Any other is
 * a failure of the machine. */
#pragma once

#include "tuner/worker/workspace.h"

/* Makes the workspace ready for a call that will be checked. It fails with ERROR_INVALID if the
 * reference has no proper result for these inputs. */
bool check_prepare(struct workspace *workspace, const struct workload *workload, int round,
                   struct error *error);

/* Verifies the outputs of the calls since then. See reference_compare for `each_element`. */
bool check_verify(struct workspace *workspace, bool each_element, struct error *error);
