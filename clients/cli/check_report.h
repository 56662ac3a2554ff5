/* What `hone check` prints, once every winner has its finding. */
#pragma once

#include "clients/cli/check_baseline.h"

enum finding report_worst(const struct baseline *baseline);

void report_table(const struct baseline *baseline, double tolerance);
bool report_json(const struct baseline *baseline, double tolerance, struct error *error);
