/* Why a job's trials failed. */
#pragma once

#include "clients/cli/api.h"

/* Prints the first message of each kernel and status, for the first few of those. If the daemon
 * does not answer, it prints nothing more. */
void failures_print(struct api *api, const cJSON *job);
