/* What a job found, for a person to read. */
#pragma once

#include "clients/cli/cli.h"

/* The job's number and its page on the dashboard. */
void results_print_heading(const struct cli *cli, FILE *file, const cJSON *job);

/* A table for each problem, the fits, and why trials failed; or with --json the reply. */
void results_print(struct cli *cli, const struct reply *job);

/* STATUS_NO, with the reason, unless the job is done and every problem has a winner. */
enum status results_judge(const cJSON *job, struct error *error);

/* Submits the request and, unless it says not to wait, follows the job and prints it. */
enum status results_tune(struct cli *cli, const cJSON *request, struct error *error);
