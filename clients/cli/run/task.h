/* What is worth tuning in a profile: single calls, and families of calls that differ only in their
 * sizes, such as LAPACK's shrinking updates. */
#pragma once

#include "clients/blas/winner.h"
#include "clients/cli/run/profile.h"

/* A call is worthwhile from a hundredth of the time, so there are no more tasks than this. */
enum { MAX_TASKS = 100, FAMILY_SAMPLES = 7 };

struct call_group {
    struct call_range calls;
    /* Each of these rows stands for an equal share of the time. A single call has one. */
    const struct profile_row *samples[FAMILY_SAMPLES];
    size_t sample_count;
    /* The rows that have a family's least and greatest m, n and k. */
    const struct profile_row *extremes[3][2];
    double time_s;
};

/* The sample whose conditions are those of the tuning. */
static inline const struct profile_row *task_row(const struct call_group *task)
{
    return task->samples[task->sample_count / 2];
}

/* Gives the single calls, the costliest first, and then the families likewise. Returns how many
 * there are in all. A call that is a small part of a family is no task of its own. */
size_t tasks_list(const struct profile *profile, struct call_group tasks[MAX_TASKS]);

/* Whether its calls are so small that a family's function gains much less than a winner for each.
 */
bool task_is_tiny(const struct call_group *task);

/* Gives the tiny calls that are worth tuning, but that are left to their family in `tasks`, which
 * are all those from tasks_list. */
size_t tasks_list_tiny_members(const struct profile *profile, const struct call_group *tasks,
                               size_t task_count, struct call_group members[MAX_TASKS]);

/* The first of the tasks that has the row's call; NULL if none has. */
const struct call_group *tasks_find(const struct call_group *tasks, size_t count,
                                    const struct profile_row *row);
