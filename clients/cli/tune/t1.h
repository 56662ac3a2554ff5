/* Reads a T1 file, the tuning problem's format that Kernel Tuner and KTT share. */
#pragma once

#include "clients/cli/tune/translation.h"

/* Fills in a translation that has just been started, and adds the file's budget to the request
 * unless that has its own. It fails on what would change the problem if it were left out, and names
 * anything else that it leaves out on standard error. */
bool t1_read(struct translation *translation, const char *path, cJSON *request,
             struct error *error);
