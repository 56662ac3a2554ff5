/* What `hone check` prints, as a table or as JSON, once every winner has its verdict. */
#pragma once

#include "clients/cli/check_baseline.h"

enum check_verdict check_report_worst(const struct baseline *baseline);

void check_report_table(const struct baseline *baseline, double tolerance);
bool check_report_json(const struct baseline *baseline, double tolerance, struct error *error);
