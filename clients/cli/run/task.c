#include "clients/cli/run/task.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "clients/cli/run/request.h"
#include "tuner/base/text.h"

/* A family has at least FEWEST_MEMBERS shapes. Its COSTLIEST longest calls are left out when its
 * share of the time is measured. */
enum { FEWEST_MEMBERS = 8, COSTLIEST = 3, MAX_FAMILIES = 16, DIMS = 3 };
static const double least_family_share = 0.03, least_share_of_family = 0.1;

/* Tuning tries shapes up to the greatest m, n and k together. If that is this many times the
 * greatest real call, the family is split by which dim is the least. */
static const double most_overreach = 64;

/* Under this many multiply-adds, a build for one shape is well ahead of one for a span. */
static const double tiny_call_work = 1 << 15;

static int least_dim(const struct blas_call *call)
{
    return call->k <= MIN(call->m, call->n) ? 2 : call->n <= call->m;
}

/* Returns 0 for rows that may be of one family. */
static int by_family(const struct profile_row *x, const struct profile_row *y)
{
    const uint64_t keys[][2] = {{(uintptr_t)x->library, (uintptr_t)y->library},
                                {x->call.words[3], y->call.words[3]},
                                {(uint64_t)x->threads, (uint64_t)y->threads},
                                {(uint64_t)request_threads(x), (uint64_t)request_threads(y)}};
    for (size_t i = 0; i < LENGTH(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static int by_family_then_work(const void *a, const void *b)
{
    const struct profile_row *x = *(const struct profile_row *const *)a,
                             *y = *(const struct profile_row *const *)b;
    double more = blas_call_work(&x->call) - blas_call_work(&y->call);
    return by_family(x, y) ? by_family(x, y) : (more > 0) - (more < 0);
}

static void add_member(struct call_group *family, const struct profile_row *row)
{
    struct call_range *calls = &family->calls;
    if (!family->extremes[0][0])
        *calls = call_range_of(&row->call);
    for (int i = 0; i < BLAS_SIZES; i++) {
        if (i < DIMS && row->call.sizes[i] <= calls->least.sizes[i])
            family->extremes[i][0] = row;
        if (i < DIMS && row->call.sizes[i] >= calls->greatest.sizes[i])
            family->extremes[i][1] = row;
        calls->least.sizes[i] = MIN(calls->least.sizes[i], row->call.sizes[i]);
        calls->greatest.sizes[i] = MAX(calls->greatest.sizes[i], row->call.sizes[i]);
    }
    calls->most_work = blas_call_work(&row->call);
    family->time_s += row->time_s;
}

/* Takes those of the rows, which are in order of size, whose least dim is `dim`, or all if that is
 * negative. A family that is not worth tuning has no samples. */
static struct call_group family_of(const struct profile *profile,
                                   const struct profile_row *const *rows, size_t count, int dim)
{
    struct call_group family = {0};
    double costliest_s[COSTLIEST] = {0}, rest_s = 0, before_s = 0;
    size_t members = 0;
    for (size_t i = 0; i < count; i++) {
        if (dim >= 0 && least_dim(&rows[i]->call) != dim)
            continue;
        double time_s = rows[i]->time_s;
        add_member(&family, rows[i]);
        members++;
        for (size_t place = 0; place < COSTLIEST; place++) {
            double less_s = fmin(time_s, costliest_s[place]);
            costliest_s[place] = fmax(time_s, costliest_s[place]);
            time_s = less_s;
        }
        rest_s += time_s;
    }
    if (members < FEWEST_MEMBERS || rest_s <= least_family_share * profile->time_s)
        return family;
    for (size_t i = 0; i < count; i++) {
        before_s += dim < 0 || least_dim(&rows[i]->call) == dim ? rows[i]->time_s : 0;
        while (family.sample_count < FAMILY_SAMPLES &&
               before_s * FAMILY_SAMPLES > ((double)family.sample_count + 0.5) * family.time_s)
            family.samples[family.sample_count++] = rows[i];
    }
    return family;
}

static int costliest_first(const void *a, const void *b)
{
    const struct call_group *x = a, *y = b;
    return (x->time_s < y->time_s) - (x->time_s > y->time_s);
}

/* If memory runs out, there are none. */
static size_t list_families(const struct profile *profile, struct call_group *families)
{
    const struct profile_row **rows = calloc(profile->row_count + 1, sizeof(void *));
    size_t row_count = 0, count = 0;
    if (!rows)
        return 0;
    for (size_t i = 0; i < profile->row_count; i++)
        if (!request_obstacle(&profile->rows[i].call))
            rows[row_count++] = &profile->rows[i];
    qsort(rows, row_count, sizeof(void *), by_family_then_work);
    for (size_t first = 0, end = 0; first < row_count; first = end) {
        while (end < row_count && by_family(rows[first], rows[end]) == 0)
            end++;
        struct call_group whole = family_of(profile, rows + first, end - first, -1);
        bool splits =
            blas_call_work(&whole.calls.greatest) > most_overreach * whole.calls.most_work;
        for (int dim = 0; dim < (splits ? DIMS : 1) && count < MAX_FAMILIES; dim++) {
            families[count] = splits ? family_of(profile, rows + first, end - first, dim) : whole;
            count += families[count].sample_count > 0;
        }
    }
    free(rows);
    qsort(families, count, sizeof *families, costliest_first);
    return count;
}

const struct call_group *tasks_find(const struct call_group *tasks, size_t count,
                                    const struct profile_row *row)
{
    struct call_range alone = call_range_of(&row->call);
    for (const struct call_group *task = tasks; task < tasks + count; task++)
        if (call_range_covers(&task->calls, &alone) && by_family(task_row(task), row) == 0)
            return task;
    return NULL;
}

static struct call_group single_of(const struct profile_row *row)
{
    return (struct call_group){call_range_of(&row->call), {row}, 1, .time_s = row->time_s};
}

size_t tasks_list(const struct profile *profile, struct call_group tasks[MAX_TASKS])
{
    struct call_group families[MAX_FAMILIES];
    size_t family_count = list_families(profile, families), count = 0;
    for (const struct profile_row *row = profile->rows;
         row < profile->rows + profile->row_count && count + family_count < MAX_TASKS; row++) {
        const struct call_group *family = tasks_find(families, family_count, row);
        if (request_is_worthwhile(profile, row) &&
            (!family || row->time_s >= least_share_of_family * family->time_s))
            tasks[count++] = single_of(row);
    }
    for (size_t i = 0; i < family_count; i++)
        tasks[count++] = families[i];
    return count;
}

bool task_is_tiny(const struct call_group *task)
{
    return task->calls.most_work < tiny_call_work;
}

size_t tasks_list_tiny_members(const struct profile *profile, const struct call_group *tasks,
                               size_t task_count, struct call_group members[MAX_TASKS])
{
    size_t count = 0;
    for (const struct profile_row *row = profile->rows;
         row < profile->rows + profile->row_count && count < MAX_TASKS; row++) {
        const struct call_group *task = tasks_find(tasks, task_count, row);
        struct call_group single = single_of(row);
        if (task && call_range_is_family(&task->calls) && task_is_tiny(&single) &&
            request_is_worthwhile(profile, row))
            members[count++] = single;
    }
    return count;
}
