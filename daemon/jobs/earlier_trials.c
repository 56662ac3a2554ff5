#include "daemon/jobs/earlier_trials.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/request/fields.h"
#include "daemon/store/job_store.h"
#include "daemon/winners/winner_index.h"

/* These bound the reading to some milliseconds. The shapes of a span have no winners of their own,
 * so they are found among the recent trials. */
enum { NEAR_SHAPES = 6, RECENT_TRIALS = 4000, TRIALS_OF_A_SHAPE = 400, MOST_TRIALS = 1200 };

/* A search's likeness is multiplied by these if it had other conditions, or an earlier source. It
 * is halved at this squared distance between the shapes, which is a factor of 2 in two dims. */
static const double other_conditions = 0.25, other_source = 0.7, halving_distance = 2;

struct earlier_search {
    int64_t job_id, position;
    double likeness;
    bool has_other_source;
    struct proposal *trials;
    size_t count;
};

struct earlier_trials {
    const struct subject *subject;
    const struct tuning *tuning;
    int64_t job_id, position;
    char *conditions;
    struct problem *shapes;
    size_t shape_count, trial_count;
    double likeness; /* of the shape in hand */
    struct earlier_search *searches;
    size_t search_count;
    const struct kernel *kernel; /* of the last trial, whose provenance is kept */
    struct provenance provenance;
};

static bool add_shape(struct earlier_trials *earlier, const struct problem *shape,
                      struct error *error)
{
    for (size_t i = 0; i < earlier->shape_count; i++)
        if (problem_equal(&earlier->shapes[i], shape))
            return true;
    return array_append(&earlier->shapes, &earlier->shape_count, *shape, error);
}

static bool add_recent_shape(void *context, const char *text, struct error *error)
{
    struct earlier_trials *earlier = context;
    struct problem shape = earlier->subject->problem;
    cJSON *json = cJSON_Parse(text);
    char *again = fields_shape(json, &shape, &(struct error){0})
                      ? json_print(wire_problem(&shape), error)
                      : NULL;
    bool ok = !again || strcmp(again, text) != 0 || add_shape(earlier, &shape, error);
    free(again);
    cJSON_Delete(json);
    return ok;
}

static struct earlier_search *search_of(struct earlier_trials *earlier, const struct trial_row *row,
                                        struct error *error)
{
    for (size_t i = earlier->search_count; i-- > 0;)
        if (earlier->searches[i].job_id == row->job_id &&
            earlier->searches[i].position == row->position)
            return &earlier->searches[i];
    struct earlier_search added = {row->job_id, row->position, .likeness = earlier->likeness};
    if (strcmp(row->identity, earlier->subject->device->identity) != 0)
        added.likeness *= OTHER_DEVICE_LIKENESS;
    else if (strcmp(row->conditions, earlier->conditions) != 0)
        added.likeness *= other_conditions;
    return array_append(&earlier->searches, &earlier->search_count, added, error)
               ? &earlier->searches[earlier->search_count - 1]
               : NULL;
}

/* A trial that was skipped says nothing, and nor does one that failed with an earlier source. */
static bool add_trial(void *context, const struct trial_row *row, struct error *error)
{
    struct earlier_trials *earlier = context;
    const struct subject *subject = earlier->subject;
    struct candidate candidate = {
        .kernel = catalog_kernel(subject->problem.op->catalog, row->kernel, NULL, NULL)};
    struct proposal trial = {.time_us = isnan(row->time_us) ? (double)INFINITY : row->time_us};
    earlier->trial_count++;
    if ((row->job_id == earlier->job_id && row->position == earlier->position) ||
        strcmp(row->status, trial_status_names[TRIAL_SKIPPED]) == 0 ||
        !config_from_text(row->config, &candidate.config, &(struct error){0}) ||
        !tuning_nearest_point(earlier->tuning, &candidate, &trial))
        return true;
    if (candidate.kernel != earlier->kernel &&
        !device_provenance(subject->device, candidate.kernel, &earlier->provenance,
                           &(struct error){0}))
        *earlier->provenance.source = '\0';
    earlier->kernel = candidate.kernel;
    bool is_other = strcmp(row->source, earlier->provenance.source) != 0;
    if (is_other && isinf(trial.time_us))
        return true;
    struct earlier_search *search = search_of(earlier, row, error);
    if (search)
        search->has_other_source |= is_other;
    return search && array_append(&search->trials, &search->count, trial, error);
}

static int by_distance(const void *a, const void *b, void *from)
{
    double x = problem_squared_distance(from, ((const struct problem *)a)->dims);
    double y = problem_squared_distance(from, ((const struct problem *)b)->dims);
    return (x > y) - (x < y);
}

static double likeness_of(const struct earlier_search *search)
{
    return search->likeness * (search->has_other_source ? other_source : 1);
}

static int by_likeness(const void *a, const void *b)
{
    const struct earlier_search *x = a, *y = b;
    int order = (likeness_of(x) < likeness_of(y)) - (likeness_of(x) > likeness_of(y));
    return order ? order : (x->job_id < y->job_id) - (x->job_id > y->job_id);
}

static bool read_searches(const struct node *node, struct earlier_trials *earlier,
                          struct error *error)
{
    struct problem own = earlier->subject->problem, *near = NULL;
    size_t near_count = 0;
    bool ok =
        add_shape(earlier, &own, error) &&
        winner_index_nearest(node, earlier->subject, NEAR_SHAPES, &near, &near_count, error) &&
        store_recent_problems(node->store, own.op->name, RECENT_TRIALS, add_recent_shape, earlier,
                              error);
    for (size_t i = 0; ok && i < near_count; i++)
        ok = add_shape(earlier, &near[i], error);
    free(near);
    if (ok)
        qsort_r(earlier->shapes, earlier->shape_count, sizeof own, by_distance, &own);
    for (size_t i = 0;
         ok && i < MIN(earlier->shape_count, 1 + NEAR_SHAPES) && earlier->trial_count < MOST_TRIALS;
         i++) {
        char *problem = json_print(wire_problem(&earlier->shapes[i]), error);
        earlier->likeness =
            1 / (1 + problem_squared_distance(&own, earlier->shapes[i].dims) / halving_distance);
        ok = problem &&
             store_trials_of(node->store, problem, TRIALS_OF_A_SHAPE, add_trial, earlier, error);
        free(problem);
    }
    return ok;
}

bool earlier_trials_teach(const struct node *node, const struct subject *subject, int64_t job_id,
                          int64_t position, struct tuning *tuning, struct error *error)
{
    if (!tuning_learns(tuning))
        return true;
    cJSON *conditions = cJSON_CreateObject();
    wire_put_conditions(conditions, subject);
    struct earlier_trials earlier = {subject, tuning, job_id, position,
                                     .conditions = json_print(conditions, error)};
    bool ok = earlier.conditions && read_searches(node, &earlier, error);
    if (ok && earlier.search_count > 0)
        qsort(earlier.searches, earlier.search_count, sizeof *earlier.searches, by_likeness);
    for (size_t i = 0; i < earlier.search_count; i++) {
        struct earlier_search *search = &earlier.searches[i];
        ok = ok &&
             tuning_learn_from(tuning, search->trials, search->count, likeness_of(search), error);
        free(search->trials);
    }
    free(earlier.searches);
    free(earlier.shapes);
    free(earlier.conditions);
    return ok;
}
