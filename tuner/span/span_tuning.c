#include "tuner/span/span_tuning.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tuner/span/span_state.h"

/* A medoid's search needs about this long for a few builds, and a held-out shape's for its
 * defaults.
 */
static const double medoid_s = 4.5, held_out_s = 1.5;

bool span_takes_kernel(const struct problem *span, const struct kernel *kernel)
{
    struct problem shape = problem_in_span(span, span->dims);
    return !(kernel_fixed_dims(kernel, &shape) & shape.varying);
}

double span_time_left_s(const struct span_tuning *tuning, double share)
{
    const struct tuning_plan *plan = &tuning->plan.tuning;
    return share * plan->budget_s - tuning->spent_s -
           (clock_now_s(plan->context.clock) - tuning->step_at_s);
}

size_t span_add_column(struct span_tuning *tuning, const struct candidate *candidate)
{
    struct span_table *table = &tuning->table;
    size_t column = 0;
    while (column < table->column_count && !candidate_equal(&table->candidates[column], candidate))
        column++;
    if (column < table->column_count || column == MAX_COLUMNS)
        return column;
    table->candidates[table->column_count++] = *candidate;
    for (struct span_row *row = table->rows; row < table->rows + table->row_count; row++)
        if (candidate_is_legal(candidate, &row->shape, &tuning->plan.tuning.context.facts))
            row->legal |= column_bit(column);
    return column;
}

bool span_move_to(struct span_tuning *tuning, const struct span_row *row,
                  struct trial_context *context, struct error *error)
{
    const struct span_plan *plan = &tuning->plan;
    *context = plan->tuning.context;
    context->task.problem = row->shape;
    return plan->move_to(plan->tuning.record_context, &row->shape,
                         (size_t)(row - tuning->table.rows), NULL, error);
}

bool span_mark_unusable(struct span_tuning *tuning, struct span_row *row, const struct error *error)
{
    row->is_unusable = (size_t)(row - tuning->table.rows) >= tuning->plan.shape_count &&
                       (error->code == ERROR_INVALID || error->code == ERROR_LIMIT);
    return row->is_unusable;
}

bool span_race(struct span_tuning *tuning, struct span_row *row, size_t count, struct check check,
               size_t rounds, double for_s, struct error *error)
{
    const struct tuning_plan *plan = &tuning->plan.tuning;
    struct race race = {
        .racers = tuning->racers,
        .count = count,
        .rounds = MIN(MOST_RACE_ROUNDS, MAX(rounds, (size_t)plan->context.sampling.samples)),
        .until_s = clock_now_s(plan->context.clock) + for_s,
        .cancel = plan->cancel};
    if (!span_move_to(tuning, row, &race.context, error))
        return false;
    race.context.task.check = check;
    if (!race_run(&race, &tuning->rng, error))
        return span_mark_unusable(tuning, row, error);
    for (struct racer *each = race.racers; each < race.racers + count; each++) {
        enum trial_status status = each->trial.verdict.status;
        tuning->samples += each->samples;
        tuning->disturbed_samples += each->disturbed_samples;
        if (status == TRIAL_OK || status == TRIAL_SKIPPED)
            continue;
        each->trial.time_us = estimate_exact(NAN);
        each->trial.spent_s = -span_time_left_s(tuning, 0);
        if (!(tuning->outcome.message =
                  arena_text(&tuning->arena, each->trial.verdict.message, error)) ||
            !plan->record(plan->record_context, &each->trial, error))
            return false;
    }
    return true;
}

static void add_incumbent(struct span_tuning *tuning)
{
    const struct selector *incumbent = tuning->plan.incumbent;
    const struct runner *runner = &tuning->plan.tuning.context.runner;
    for (size_t i = 0; incumbent && i < incumbent->candidate_count; i++) {
        const struct kernel *kernel = incumbent->candidates[i].kernel;
        bool can_run = kernel && span_takes_kernel(&tuning->table.span, kernel) &&
                       runner->can_run(runner->self, kernel, &(struct error){0});
        tuning->incumbent_columns[i] =
            can_run ? span_add_column(tuning, &incumbent->candidates[i]) : MAX_COLUMNS;
        if (can_run && !tuning->plan.is_narrow)
            tuning->eligible |= column_bit(tuning->incumbent_columns[i]);
    }
}

static int by_key(const void *a, const void *b, void *keys)
{
    double x = ((const double *)keys)[*(const size_t *)a],
           y = ((const double *)keys)[*(const size_t *)b];
    return (x > y) - (x < y);
}

/* The races take a listed shape and a drawn one in turn. The listed ones are in a random order, in
 * which the weightier tend to come first. */
static bool order_rows(struct span_tuning *tuning, struct error *error)
{
    const struct span_table *table = &tuning->table;
    size_t listed_count = tuning->plan.shape_count;
    double *keys = arena_array(&tuning->arena, listed_count, sizeof *keys, error);
    size_t *listed = arena_array(&tuning->arena, listed_count, sizeof *listed, error);
    if (!keys || !listed ||
        !(tuning->order = arena_array(&tuning->arena, table->row_count, sizeof(size_t), error)))
        return false;
    for (size_t i = 0; i < listed_count; i++) {
        listed[i] = i;
        keys[i] = -log(1 - rng_real(&tuning->rng)) / (table->rows[i].weight + 1e-300);
    }
    qsort_r(listed, listed_count, sizeof *listed, by_key, keys);
    for (size_t i = 0; i < table->row_count; i++) {
        if (i < listed_count)
            tuning->order[tuning->order_count++] = listed[i];
        if (listed_count + i < table->row_count && !table->rows[listed_count + i].is_held_out)
            tuning->order[tuning->order_count++] = listed_count + i;
    }
    return true;
}

struct span_tuning *span_tuning_create(const struct span_plan *plan, struct error *error)
{
    struct span_tuning *tuning = allocated(calloc(1, sizeof *tuning), error);
    if (!tuning)
        return NULL;
    const struct task *task = &plan->tuning.context.task;
    double budget_s = plan->tuning.budget_s, started_s = clock_now_s(plan->tuning.context.clock);
    size_t held_out =
        (size_t)fmin(MAX_HELD_OUT, 1 + (TESTED_SHARE - FITTED_SHARE) * budget_s / held_out_s);
    tuning->plan = *plan;
    tuning->table.span = task->problem;
    tuning->outcome = (struct span_outcome){&tuning->table, .mean_loss = NAN, .worst_loss = NAN};
    tuning->rng = (struct rng){~task->seed};
    tuning->stage = span_search_medoids;
    tuning->kernels = arena_array(&tuning->arena, plan->tuning.kernel_count,
                                  sizeof(const struct kernel *), error);
    if (!tuning->kernels ||
        !span_table_open(&tuning->table, plan->shapes, plan->weights, plan->shape_count, held_out,
                         task->seed, &tuning->arena, error) ||
        !order_rows(tuning, error)) {
        span_tuning_free(tuning);
        return NULL;
    }
    size_t medoids = (size_t)fmin(MAX_MEDOIDS, 2 + SEARCHED_SHARE * budget_s / medoid_s);
    tuning->medoid_count =
        span_table_medoids(&tuning->table, medoids, tuning->medoids, tuning->medoid_shares);
    add_incumbent(tuning);
    tuning->spent_s = clock_now_s(plan->tuning.context.clock) - started_s;
    return tuning;
}

void span_tuning_free(struct span_tuning *tuning)
{
    if (!tuning)
        return;
    tuning_free(tuning->search);
    arena_free(&tuning->arena);
    free(tuning);
}

enum tuning_step span_tuning_step(struct span_tuning *tuning, struct error *error)
{
    const struct tuning_plan *plan = &tuning->plan.tuning;
    if (!tuning->stage || deadline_cancelled(&(struct deadline){.cancel = plan->cancel}))
        return TUNING_SEARCHED;
    tuning->step_at_s = clock_now_s(plan->context.clock);
    bool ok = tuning->stage(tuning, error);
    tuning->outcome.elapsed_s = tuning->spent_s = -span_time_left_s(tuning, 0);
    return !ok ? TUNING_FAILED : tuning->stage ? TUNING_GOES_ON : TUNING_SEARCHED;
}

const struct span_outcome *span_tuning_outcome(const struct span_tuning *tuning)
{
    return &tuning->outcome;
}
