/* What a job found, for a person to read. */
#pragma once

#include "clients/cli/cli.h"

/* Prints the job's number and the address of its page on the dashboard. With a private daemon,
 * which is gone when the command ends, only bench prints them. */
void results_print_heading(const struct cli *cli, FILE *file, const cJSON *job);

/* Prints a row for each problem, and why trials failed. One problem, --verbose or --by gets a
 * table for each problem and the fits. With --json it prints the reply. */
void results_print(struct cli *cli, const struct reply *job);

/* Follows the job as job_follow does, and prints it, each problem as it finishes. */
bool results_follow(struct cli *cli, struct reply *job, bool owned, struct error *error);

/* Returns STATUS_NO, with the reason, unless the job is done and every problem has a winner. */
enum status results_judge(const cJSON *job, struct error *error);

/* Submits the request and, unless it says not to wait, follows the job and prints it. */
enum status results_tune(struct cli *cli, const cJSON *request, struct error *error);
