#include "daemon/jobs/span_run.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "daemon/core/log.h"
#include "daemon/request/workloads.h"
#include "daemon/store/job_store.h"
#include "daemon/store/peak_store.h"

/* A stale selector's candidates are tried again, but it does not defend its place. */
static bool load_incumbent(struct span_run *run, struct span_plan *plan, struct error *error)
{
    struct winner *stored = NULL;
    if (!store_winners(run->job_winners.node->store, &run->subject, &run->arena, &stored, error))
        return false;
    if (!stored || !stored->selector)
        return true;
    run->has_fresh_incumbent = true;
    for (const struct winner *each = stored; each && !*each->left_from; each = each->next)
        run->has_fresh_incumbent &= !winner_examine(&run->subject, each, &(struct candidate){0});
    plan->incumbent = &run->incumbent;
    run->job_winners.stored = stored;
    return selector_parse(stored->selector, run->subject.problem.op, &run->arena, &run->incumbent,
                          error);
}

bool span_run_open(struct span_run *run, const struct node *node,
                   const struct bench_request *request, size_t position, struct span_plan plan,
                   struct error *error)
{
    const struct assignment *first = &request->assignments[position];
    struct problem *shapes = arena_array(&run->arena, request->count, sizeof *shapes, error);
    double *weights = arena_array(&run->arena, request->count, sizeof *weights, error);
    if (!shapes || !weights ||
        !(run->positions = arena_array(&run->arena, request->count, sizeof(size_t), error)))
        return false;
    for (size_t i = 0; i < request->count; i++) {
        if (!workloads_share(first, &request->assignments[i]))
            continue;
        shapes[run->count] = request->assignments[i].plan.context.task.problem;
        weights[run->count] = request->assignments[i].weight;
        run->positions[run->count++] = i;
    }
    run->subject =
        (struct subject){first->span, first->device, first->plan.context.task.conditions};
    plan.tuning.context.task.problem = first->span;
    plan.shapes = shapes;
    plan.weights = isnan(first->weight) ? NULL : weights;
    plan.shape_count = run->count;
    plan.is_narrow = first->narrow;
    return job_winners_begin(&run->job_winners, node, &run->subject, &plan.tuning, error) &&
           (!request->stores || load_incumbent(run, &plan, error)) &&
           (run->tuning = span_tuning_create(&plan, error));
}

/* Lists each shape on which the selector's pick was timed. */
static void put_timings(cJSON *list, const struct span_outcome *outcome)
{
    const struct span_table *table = outcome->table;
    for (const struct span_row *row = table->rows;
         outcome->selector.candidate_count && row < table->rows + table->row_count; row++) {
        size_t column = span_table_pick(row, &outcome->selector, outcome->columns, ~(column_set)0),
               place = 0;
        if (column == MAX_COLUMNS || !(row->timed & column_bit(column)))
            continue;
        while (outcome->columns[place] != column)
            place++;
        double time_us = row->time_us[column].median;
        cJSON *item = json_put_object(list, NULL);
        json_put(item, "problem", wire_problem(&row->shape));
        json_put_integer(item, "candidate", (int64_t)place);
        json_put_real(item, "time_us", time_us);
        json_put_real(item, "gflops", problem_flops(&row->shape) / time_us / 1e3);
        json_put_real(item, "gbytes_per_s", problem_bytes(&row->shape) / time_us / 1e3);
    }
}

static cJSON *wire_report(const struct span_run *run, const struct span_outcome *outcome,
                          bool is_stored)
{
    cJSON *object = cJSON_CreateObject();
    wire_put_subject(object, &run->subject);
    cJSON *candidates = json_put_list(object, "candidates");
    for (size_t i = 0; i < outcome->selector.candidate_count; i++) {
        cJSON *item = json_put_object(candidates, NULL);
        json_put_string(item, "kernel", outcome->selector.kernel_names[i]);
        json_put(item, "config", config_to_json(&outcome->selector.candidates[i].config));
    }
    put_timings(json_put_list(object, "timings"), outcome);
    json_put_integer(object, "shapes_fitted", (int64_t)outcome->fitted_count);
    json_put_integer(object, "shapes_tested", (int64_t)outcome->tested_count);
    json_put_real(object, "expected_loss", outcome->mean_loss);
    json_put_real(object, "worst_loss", outcome->worst_loss);
    json_put(object, "worst_shape",
             outcome->worst_shape ? wire_problem(outcome->worst_shape) : cJSON_CreateNull());
    json_put_boolean(object, "stored", is_stored);
    json_put_real(object, "elapsed_s", outcome->elapsed_s);
    return object;
}

/* A listed shape's result has what the selector gives it, and the best of each other kernel that
 * was timed there. `finalists` and `listed` have room for all the selector's candidates. */
static struct outcome outcome_of_row(const struct span_outcome *span, const struct span_row *row,
                                     struct finalist *finalists, const struct finalist **listed)
{
    const struct selector *selector = &span->selector;
    struct outcome outcome = {.kernels = listed, .noise = span->noise, .elapsed_s = NAN};
    const struct selector_node *leaf =
        selector->candidate_count ? selector_leaf(selector, &row->shape) : NULL;
    for (size_t i = 0; leaf && i < leaf->order_count; i++) {
        size_t column = span->columns[leaf->order[i]];
        bool is_timed = row->timed & column_bit(column),
             is_new = row->legal & column_bit(column) && (is_timed || !outcome.best);
        for (size_t j = 0; j < outcome.kernel_count; j++)
            is_new &= finalists[j].candidate.kernel != span->table->candidates[column].kernel;
        if (!is_new)
            continue;
        struct finalist *own = &finalists[outcome.kernel_count];
        *own = (struct finalist){span->table->candidates[column], row->time_us[column],
                                 row->samples[column], NAN, .vs_best = estimate_exact(NAN)};
        if (!is_timed) {
            own->time_us = estimate_exact(selector_expected_us(
                selector_nearest_timing(selector, leaf->order[i], &row->shape), &row->shape));
            own->samples = 0;
            outcome.noise = "there was no time for this shape, so its time is scaled from the "
                            "nearest that was timed";
        }
        size_t place = outcome.kernel_count++;
        for (; place > 0 && listed[place - 1]->time_us.median > own->time_us.median; place--)
            listed[place] = listed[place - 1];
        listed[place] = own;
        outcome.counts[TRIAL_OK] += is_timed;
        outcome.best = finalists;
    }
    if (!outcome.best)
        outcome.message =
            leaf            ? "none of the span's candidates is legal on this shape: tune it alone"
            : span->message ? span->message
                            : "no candidate passed on all the shapes that it was tried on";
    return outcome;
}

static char *print_result(const struct span_run *run, size_t index, bool is_stored,
                          struct error *error)
{
    static const char *const no_knobs[] = {NULL};
    const struct span_outcome *span = span_tuning_outcome(run->tuning);
    struct finalist finalists[MAX_SELECTED];
    const struct finalist *listed[MAX_SELECTED];
    struct outcome outcome = outcome_of_row(span, &span->table->rows[index], finalists, listed);
    struct subject subject = run->subject;
    double roofline_us = NAN;
    subject.problem = span->table->rows[index].shape;
    outcome.elapsed_s = span->elapsed_s / (double)run->count;
    if (!store_roofline_time(run->job_winners.node->store, &subject, &roofline_us, error))
        return NULL;
    cJSON *result = wire_result(&subject, &outcome, no_knobs, roofline_us);
    if (index == 0)
        json_put(result, "span_report", wire_report(run, span, is_stored));
    return json_print(result, error);
}

/* The first result goes last, with the winners, so a workload that a restart cuts short is begun
 * again. */
bool span_run_store(struct span_run *run, int64_t job_id, bool stores, struct error *error)
{
    const struct span_outcome *outcome = span_tuning_outcome(run->tuning);
    struct job_winners *winners = &run->job_winners;
    stores &= outcome->selector.candidate_count > 0 &&
              (!run->has_fresh_incumbent || outcome->beats_incumbent);
    bool ok = !stores || job_winners_offer_span(winners, &outcome->selector, outcome->noise != NULL,
                                                job_id, error);
    for (size_t i = run->count; ok && i-- > 0;) {
        char *result = print_result(run, i, stores, error);
        struct result_row row = {job_id, (int64_t)run->positions[i], true, result};
        ok = result &&
             job_winners_put_result(winners->node, &row, stores && i == 0 ? winners : NULL, error);
        free(result);
    }
    if (ok && outcome->selector.candidate_count > 0)
        log_line("job %" PRId64 ": %zu candidates cover %s, fitted to %zu shapes%s", job_id,
                 outcome->selector.candidate_count, problem_label(&run->subject.problem).text,
                 outcome->fitted_count, stores ? "" : "; not stored");
    return ok;
}

void span_run_close(struct span_run *run)
{
    span_tuning_free(run->tuning);
    job_winners_free(&run->job_winners);
    arena_free(&run->arena);
    *run = (struct span_run){0};
}
