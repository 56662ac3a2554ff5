/* On a machine with several NUMA nodes, puts a problem's memory where a program that initialises
 * it in parallel would have it: in even shares, each on the node of the thread that has that share
 * of a static loop. Linux places a page where it is first touched, so the pages are dropped and
 * touched again. Their contents are kept. */
#pragma once

#include "tuner/worker/workspace.h"

/* The first `local_threads` of the pool share a node with the caller, so for no more than those,
 * nothing has to move. Nor does memory that is already placed for this count. */
bool placement_apply(struct workspace *workspace, int threads, int local_threads,
                     struct error *error);
