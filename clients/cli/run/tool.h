/* Runs one of the programs that `hone run` needs: the compiler, or hone-blas-replay. */
#pragma once

#include "tuner/base/process.h"

/* Fails unless it succeeds, with the start of what it printed. Ctrl-C ends it. */
bool tool_run(const struct process_options *options, struct error *error);
