/* The full form of a job's results: a table for each problem, with a row for each kernel. */
#pragma once

#include <cjson/cJSON.h>

void result_print_table(const cJSON *result);

/* Prints how each kernel's time grows with the size, or nothing if there are no fits. */
void result_print_fits(const cJSON *fits);

/* Returns the fastest library's time over that of `measured`, or NaN if the result has none. */
double result_speedup_vs_library(const cJSON *result, const cJSON *measured);

/* Says why the result's times are not to be trusted. It is empty if they are. */
const char *result_noise(const cJSON *result);
