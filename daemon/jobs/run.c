#include "daemon/jobs/run.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "daemon/core/log.h"
#include "daemon/core/metrics.h"
#include "daemon/jobs/earlier_trials.h"
#include "daemon/jobs/span_run.h"
#include "daemon/store/job_store.h"
#include "daemon/store/peak_store.h"
#include "daemon/winners/job_winners.h"
#include "daemon/winners/rejections.h"
#include "tuner/device/dependencies.h"
#include "tuner/playoff/playoff.h"

/* Jobs on one device take turns of about this length, so a short one starts soon. */
static const double turn_s = 0.25;

/* A call that beats the roofline by more than this factor cannot have done its work. */
static const double roofline_margin = 10;

struct run {
    const struct node *node;
    const struct catalog *catalog;
    int64_t job_id;
    int64_t twin_id; /* an earlier job that a client left unfinished and this one takes up, or 0 */
    const struct device *device;
    struct runner runner;
    const atomic_bool *stop;
    struct bench_request request;
    bool *has_result; /* for each assignment */
    double last_build_s;

    /* The problem or the workload in hand. */
    size_t position;
    struct span_run span;
    struct subject subject; /* In a workload, this is the shape in hand. */
    size_t trial_position;  /* It is past the job's problems for a shape that the request did not
                               list. */
    struct arena arena;
    char *problem_json, *conditions_json;
    struct tuning *tuning; /* NULL between problems */
    struct job_winners job_winners;
    struct failure_log failures;
    struct cache_lease builds;
    double stored_s;   /* The trials from before a restart used this much of the budget. */
    double recalled_s; /* This is the part of it that went to the trials that still hold. */
    double leader_us;
    unsigned logged_statuses;
};

static bool read_job(void *context, const struct job_row *job, struct error *error)
{
    struct run *run = context;
    if (!bench_request_read(&run->request, run->node, run->catalog, job->request,
                            strlen(job->request), job->seed, error))
        return false;
    if ((int64_t)run->request.count != job->problems)
        return fail(
            error, ERROR_UNAVAILABLE, NULL,
            "the devices or kernels have changed since the job was accepted: send it again");
    run->has_result = arena_array(&run->request.arena, run->request.count, sizeof(bool), error);
    return run->has_result != NULL;
}

static bool note_result(void *context, const struct result_row *result, struct error *error)
{
    (void)error;
    struct run *run = context;
    if ((size_t)result->position < run->request.count)
        run->has_result[result->position] = result->complete;
    return true;
}

struct run *run_begin(const struct node *node, const struct catalog *catalog, int64_t job_id,
                      const struct device *device, struct runner runner, const atomic_bool *stop,
                      struct error *error)
{
    struct run *run = allocated(calloc(1, sizeof *run), error);
    if (!run)
        return NULL;
    *run = (struct run){.node = node,
                        .catalog = catalog,
                        .job_id = job_id,
                        .device = device,
                        .runner = runner,
                        .stop = stop};
    if (store_job(node->store, job_id, read_job, run, error) &&
        store_results(node->store, job_id, note_result, run, error) &&
        (!bench_request_client_op(&run->request) ||
         store_interrupted_twin(node->store, job_id, &run->twin_id, error)) &&
        store_start_job(node->store, job_id, error))
        return run;
    run_free(run);
    return NULL;
}

/* Logs each new best, and the first failure of each kind: a sweep may have thousands of trials. */
static void log_trial(struct run *run, const struct trial *trial)
{
    const struct candidate *candidate = &trial->candidate;
    if (trial->verdict.status == TRIAL_OK &&
        trial->time_us.median < run->leader_us * (1 - TIE_MARGIN)) {
        run->leader_us = trial->time_us.median;
        log_line("job %" PRId64 ": at %.1f s, %s %s leads with %s", run->job_id, trial->spent_s,
                 candidate->kernel->name, config_label(&candidate->config).text,
                 text_duration(trial->time_us.median).text);
    } else if (trial->verdict.status != TRIAL_OK &&
               !(run->logged_statuses >> trial->verdict.status & 1)) {
        run->logged_statuses |= 1U << trial->verdict.status;
        log_line("job %" PRId64 ": %s %s: %s: %.300s", run->job_id, candidate->kernel->name,
                 config_label(&candidate->config).text, trial_status_names[trial->verdict.status],
                 trial->verdict.message);
    }
}

static cJSON *readings_to_json(const struct readings *readings)
{
    cJSON *object = cJSON_CreateObject();
    for (enum reading_kind each = 0; each < READING_COUNT; each++)
        if (readings_have(readings, each))
            json_put_real(object, reading_name(each), readings->of[each]);
    return object;
}

static bool note_failure(void *context, const struct problem *problem,
                         const struct candidate *candidate, const struct verdict *verdict,
                         struct error *error)
{
    const struct run *run = context;
    struct subject subject = {*problem, run->device, run->subject.conditions};
    return rejections_note(run->node, &subject, candidate, verdict->status, verdict->message,
                           error);
}

static bool review_pass(void *context, const struct candidate *candidate, struct verdict *verdict,
                        struct error *error)
{
    const struct run *run = context;
    return rejections_review(run->node, &run->subject, candidate, verdict, error);
}

static bool record_trial(void *context, const struct trial *trial, struct error *error)
{
    struct run *run = context;
    char *config = json_print(config_to_json(&trial->candidate.config), error);
    bool has_readings = trial->readings.known != 0;
    char *readings = has_readings ? json_print(readings_to_json(&trial->readings), error) : NULL;
    struct provenance provenance;
    bool can_run =
        device_provenance(run->device, trial->candidate.kernel, &provenance, &(struct error){0});
    struct trial_row row = {.job_id = run->job_id,
                            .position = (int64_t)run->trial_position,
                            .problem = run->problem_json,
                            .device = run->device->name,
                            .kernel = trial->candidate.kernel->name,
                            .config = config,
                            .status = trial_status_names[trial->verdict.status],
                            .time_us = trial->time_us.median,
                            .message = trial->verdict.message,
                            .spent_s = trial->spent_s,
                            .readings = readings,
                            .identity = run->device->identity,
                            .conditions = run->conditions_json,
                            .source = can_run ? provenance.source : NULL};
    bool ok = config && (readings || !has_readings) &&
              rejections_note(run->node, &run->subject, &trial->candidate, trial->verdict.status,
                              trial->verdict.message, error) &&
              store_put_trial(run->node->store, &row, error);
    free(config);
    free(readings);
    metrics_note_trial(run->node->metrics, trial->verdict.status);
    log_trial(run, trial);
    return ok;
}

/* Tells whether a stored trial was made on this device, under these conditions, and with the
 * kernel's present source. A trial that records none of these does not hold. */
static bool still_holds(const struct run *run, const struct trial_row *row,
                        const struct kernel *kernel)
{
    if (!kernel || strcmp(row->identity, run->device->identity) != 0 ||
        strcmp(row->conditions, run->conditions_json) != 0)
        return false;
    struct provenance provenance;
    bool can_run = device_provenance(run->device, kernel, &provenance, &(struct error){0});
    return strcmp(row->source, can_run ? provenance.source : "") == 0;
}

/* Tells the search of a trial from before a restart. If the trial no longer holds, its candidate
 * may be tried again, and the time that it took goes back into the budget. */
static bool recall_trial(void *context, const struct trial_row *row, struct error *error)
{
    struct run *run = context;
    const struct kernel *kernel = catalog_kernel(run->catalog, row->kernel, NULL, NULL);
    double took_s = fmax(0, row->spent_s - run->stored_s);
    run->stored_s += took_s;
    if (!still_holds(run, row, kernel))
        return true;
    run->recalled_s += took_s;
    struct trial trial = {
        .candidate.kernel = kernel, .time_us.median = row->time_us, .spent_s = run->recalled_s};
    enum trial_status status = TRIAL_OK;
    while (status < TRIAL_SKIPPED && strcmp(trial_status_names[status], row->status) != 0)
        status++;
    verdict_set(&trial.verdict, status, "%s", row->message);
    return config_from_text(row->config, &trial.candidate.config, error) &&
           tuning_recall(run->tuning, &trial, error);
}

/* Copies a finished trial of the job's twin, if it still holds. */
static bool adopt_trial(void *context, const struct trial_row *row, struct error *error)
{
    const struct run *run = context;
    struct trial_row copy = *row;
    copy.job_id = run->job_id;
    return strcmp(row->status, trial_status_names[TRIAL_SKIPPED]) == 0 ||
           !still_holds(run, row, catalog_kernel(run->catalog, row->kernel, NULL, NULL)) ||
           store_put_trial(run->node->store, &copy, error);
}

/* A user's op may count more flops or bytes than its kernels need. And the peaks may have been
 * measured on a busy machine, so only a time far below the roofline's is impossible. */
static bool bound_by_roofline(const struct run *run, struct task *task, struct error *error)
{
    struct store *store = run->node->store;
    struct roofline roofline;
    double roofline_us = NAN;
    if (!store_roofline(store, run->device, &roofline, error))
        return false;
    if (task->problem.op->origin == ORIGIN_BUILT_IN &&
        roofline_reaches_down_to(&roofline, problem_bytes(&task->problem)) &&
        !store_roofline_time(store, &run->subject, &roofline_us, error))
        return false;
    task->least_call_us = isnan(roofline_us) ? 0 : roofline_us / roofline_margin;
    return true;
}

static bool set_shape(struct run *run, const struct problem *shape, size_t trial_position,
                      struct error *error)
{
    run->subject.problem = *shape;
    run->trial_position = trial_position;
    free(run->problem_json);
    return (run->problem_json = json_print(wire_problem(shape), error));
}

static bool prime_search(const struct run *run, struct tuning *tuning, struct error *error)
{
    return job_winners_hint(run->node, &run->subject, tuning, error) &&
           earlier_trials_teach(run->node, &run->subject, run->job_id, (int64_t)run->trial_position,
                                tuning, error);
}

/* Each workload has its own positions for the shapes that it draws. The log leaves out their
 * leaders. */
static bool move_in_span(void *context, const struct problem *shape, size_t row,
                         struct tuning *search, struct error *error)
{
    struct run *run = context;
    size_t position =
        row < run->span.count
            ? run->span.positions[row]
            : run->request.count + run->position * MAX_DRAWN_SHAPES + row - run->span.count;
    run->leader_us = 0;
    return set_shape(run, shape, position, error) && (!search || prime_search(run, search, error));
}

static bool open_problem(struct run *run, struct tuning_plan *plan, struct error *error)
{
    struct candidate span_pick = {0};
    return set_shape(run, &plan->context.task.problem, run->position, error) &&
           bound_by_roofline(run, &plan->context.task, error) &&
           (run->request.assignments[run->position].narrow ||
            job_winners_add_span_pick(run->node, &run->subject, plan, &span_pick, &run->arena,
                                      error)) &&
           job_winners_begin(&run->job_winners, run->node, &run->subject, plan, error) &&
           (run->tuning = tuning_create(plan, error)) &&
           (!run->twin_id || store_trials_at(run->node->store, run->twin_id, (int64_t)run->position,
                                             adopt_trial, run, error)) &&
           store_trials_at(run->node->store, run->job_id, (int64_t)run->position, recall_trial, run,
                           error) &&
           tuning_hint(run->tuning, &span_pick, error) && prime_search(run, run->tuning, error);
}

static bool open_assignment(struct run *run, struct error *error)
{
    const struct assignment *assignment = &run->request.assignments[run->position];
    struct tuning_plan plan = assignment->plan;
    bool is_span = problem_is_span(&assignment->span);
    plan.context.runner = run->runner;
    plan.shared_build_s = &run->last_build_s;
    plan.cancel = run->stop;
    plan.record = record_trial;
    plan.record_context = run;
    run->failures = (struct failure_log){run, note_failure, review_pass};
    plan.context.task.failures = &run->failures;
    cache_lease(run->node->host->builder.cache, &run->builds);
    run->subject =
        (struct subject){plan.context.task.problem, run->device, plan.context.task.conditions};
    run->stored_s = run->recalled_s = 0;
    run->leader_us = INFINITY;
    run->logged_statuses = 0;
    log_line("job %" PRId64 ": tuning %s on %s (%zu of %zu)", run->job_id,
             problem_label(is_span ? &assignment->span : &run->subject.problem).text,
             run->device->name, run->position + 1, run->request.count);
    cJSON *conditions = cJSON_CreateObject();
    wire_put_conditions(conditions, &run->subject);
    return (run->conditions_json = json_print(conditions, error)) &&
           (is_span ? span_run_open(&run->span, run->node, &run->request, run->position,
                                    (struct span_plan){plan, .move_to = move_in_span}, error)
                    : open_problem(run, &plan, error));
}

static void close_problem(struct run *run)
{
    tuning_free(run->tuning);
    span_run_close(&run->span);
    job_winners_free(&run->job_winners);
    arena_free(&run->arena);
    cache_end_lease(run->node->host->builder.cache, &run->builds);
    free(run->problem_json);
    free(run->conditions_json);
    run->tuning = NULL;
    run->problem_json = run->conditions_json = NULL;
}

/* With no `job_winners`, the winners stay as they are. */
static bool store_outcome(const struct run *run, const struct outcome *outcome,
                          struct job_winners *job_winners, struct error *error)
{
    struct store *store = run->node->store;
    const struct finalist *best = outcome->best;
    const char *const *by = run->request.assignments[run->position].plan.by;
    bool is_peak = run->request.stores && best && best->samples > 0 && run->request.suite &&
                   run->request.suite->measures_peaks;
    double roofline_us = NAN;
    if ((is_peak && !store_put_peak(store, &run->subject, best->time_us.low, error)) ||
        !store_roofline_time(store, &run->subject, &roofline_us, error))
        return false;
    char *result = json_print(wire_result(&run->subject, outcome, by, roofline_us), error);
    struct result_row row = {run->job_id, (int64_t)run->position, outcome->changes_winners, result};
    bool ok = result && job_winners_put_result(run->node, &row, job_winners, error);
    free(result);
    if (ok && best)
        log_line("job %" PRId64 ": %s %s wins with %s%s%s", run->job_id,
                 best->candidate.kernel->name, config_label(&best->candidate.config).text,
                 text_duration(best->time_us.median).text, outcome->noise ? "; noisy: " : "",
                 outcome->noise ? outcome->noise : "");
    else if (ok)
        log_line("job %" PRId64 ": %.400s", run->job_id, outcome->message);
    return ok;
}

/* If the job is stopped meanwhile, the problem stays in hand, to be abandoned or resumed. */
static bool finish_problem(struct run *run, struct error *error)
{
    struct job_winners *job_winners = &run->job_winners;
    struct outcome outcome;
    bool stores = run->request.stores;
    bool ok =
        (!stores || job_winners_load(job_winners, error)) &&
        playoff_run(run->tuning, job_winners->incumbents, job_winners->count, &outcome, error);
    if (ok && outcome.changes_winners) {
        bool narrow = run->request.assignments[run->position].narrow;
        ok = (!stores ||
              job_winners_make_offer(job_winners, &outcome, run->job_id, narrow, error)) &&
             store_outcome(run, &outcome, stores ? job_winners : NULL, error);
        run->has_result[run->position] = true;
        close_problem(run);
    }
    return ok;
}

/* A workload that is stopped stores nothing, and begins again if its job is resumed. */
static bool finish_workload(struct run *run, struct error *error)
{
    if (atomic_load(run->stop))
        return true;
    bool ok = span_run_store(&run->span, run->job_id, run->request.stores, error);
    for (size_t i = 0; i < run->span.count; i++)
        run->has_result[run->span.positions[i]] = true;
    close_problem(run);
    return ok;
}

/* Moves on to the next problem that is this device's and has no result. */
static bool has_more(struct run *run)
{
    while (run->position < run->request.count &&
           (run->has_result[run->position] ||
            run->request.assignments[run->position].device != run->device))
        run->position++;
    return run->position < run->request.count;
}

static enum run_state work_for_a_turn(struct run *run, struct error *error)
{
    struct deadline turn = {clock_monotonic_s() + turn_s, run->stop};
    while (has_more(run)) {
        if (deadline_passed(&turn, clock_monotonic_s()))
            return RUN_GOES_ON;
        if (!run->tuning && !run->span.tuning && !open_assignment(run, error))
            return RUN_FAILED;
        enum tuning_step step = run->tuning ? tuning_step(run->tuning, error)
                                            : span_tuning_step(run->span.tuning, error);
        if (step == TUNING_FAILED ||
            (step == TUNING_SEARCHED &&
             !(run->tuning ? finish_problem : finish_workload)(run, error)))
            return RUN_FAILED;
    }
    return RUN_FINISHED;
}

enum run_state run_take_turn(struct run *run, struct error *error)
{
    struct cpu_lock *cpu_lock = run->device->type->is_host ? run->device->host->cpu_lock : NULL;
    if (cpu_lock && !cpu_lock_enter(cpu_lock, run->stop))
        return RUN_GOES_ON;
    enum run_state state = work_for_a_turn(run, error);
    if (cpu_lock)
        cpu_lock_leave(cpu_lock);
    /* A stop of the daemon fails a probe of libraries. The job then resumes at the next start. */
    bool is_halted = dependency_cache_is_halted(run->device->host->dependencies);
    return state == RUN_FAILED && is_halted ? RUN_GOES_ON : state;
}

bool run_abandon(struct run *run, struct error *error)
{
    struct outcome outcome;
    return !run->tuning || (playoff_run(run->tuning, NULL, 0, &outcome, error) &&
                            store_outcome(run, &outcome, NULL, error));
}

void run_free(struct run *run)
{
    if (!run)
        return;
    close_problem(run);
    bench_request_free(&run->request);
    free(run);
}
