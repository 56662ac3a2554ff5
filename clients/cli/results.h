/* What a job found, for a person to read. */
#pragma once

#include "clients/cli/cli.h"

/* Prints the job's number and the address of its page on the dashboard. */
void results_print_heading(const struct cli *cli, FILE *file, const cJSON *job);

/* Prints a table for each problem, the fits, and why trials failed. With --json it prints the
 * reply. */
void results_print(struct cli *cli, const struct reply *job);

/* Returns STATUS_NO, with the reason, unless the job is done and every problem has a winner. */
enum status results_judge(const cJSON *job, struct error *error);

/* Submits the request and, unless it says not to wait, follows the job and prints it. */
enum status results_tune(struct cli *cli, const cJSON *request, struct error *error);
