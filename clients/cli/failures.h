/* Why a job's trials failed. */
#pragma once

#include "clients/cli/api.h"

/* The first message of each kernel and status, for the first few. It prints what it can get. */
void failures_print(struct api *api, const cJSON *job);
