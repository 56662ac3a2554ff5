#include "daemon/jobs/client_runner.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "daemon/core/json_forms.h"
#include "daemon/winners/rejections.h"
#include "tuner/catalog/kernel_space.h"

/* A client has this long to fetch a step, and this long past the step's own limits to answer. */
static const double patience_s = 5;
/* A build is ended after this time. */
static const double longest_build_s = 3600;
/* A check may prepare the inputs, run the reference, and make a first call that compiles. */
static const double calls_in_a_check = 4;
/* A cancelled job is noticed within this time. */
static const double poll_s = 0.05;

struct client_runner {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t holders;
    bool is_closed;
    int64_t step;    /* the number of the newest */
    char *step_json; /* NULL once that has been answered or given up */
    bool is_fetched, needs_figure;
    struct verdict *verdict; /* These two take the result of the open step. */
    double *figure;

    /* Only the device's thread uses the rest. */
    const struct device *device;
    struct candidate usual; /* the default config of the last step's kernel */
    struct problem usual_for;
    uint64_t *built; /* a hash for each build that has passed */
    size_t built_count;
    double call_us; /* the recent time from one call to the next, on the daemon's clock */
};

struct client_runner *client_runner_create(struct error *error)
{
    struct client_runner *runner = allocated(malloc(sizeof *runner), error);
    if (runner)
        *runner = (struct client_runner){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                                         .holders = 1};
    return runner;
}

struct client_runner *client_runner_hold(struct client_runner *runner)
{
    pthread_mutex_lock(&runner->lock);
    runner->holders++;
    pthread_mutex_unlock(&runner->lock);
    return runner;
}

void client_runner_free(struct client_runner *runner)
{
    if (!runner)
        return;
    pthread_mutex_lock(&runner->lock);
    bool is_last = --runner->holders == 0;
    pthread_mutex_unlock(&runner->lock);
    if (is_last) {
        free(runner->built);
        free(runner);
    }
}

void client_runner_close(struct client_runner *runner)
{
    pthread_mutex_lock(&runner->lock);
    runner->is_closed = true;
    pthread_cond_broadcast(&runner->changed);
    pthread_mutex_unlock(&runner->lock);
}

/* The caller holds the lock. */
static void wait_for_change(struct client_runner *runner, double until_s)
{
    struct timespec until = {(time_t)until_s, (long)((until_s - floor(until_s)) * 1e9)};
    pthread_cond_clockwait(&runner->changed, &runner->lock, CLOCK_MONOTONIC, &until);
}

/* The caller holds the lock. */
static bool take_result(struct client_runner *runner, const struct step_result *result,
                        struct error *error)
{
    if (!runner->step_json || result->step != runner->step)
        return true;
    if (result->status == TRIAL_OK && runner->needs_figure && isnan(result->figure))
        return fail(error, ERROR_MISSING, "time_us",
                    "a check or a sample that is ok needs its \"time_us\" or \"metric\"");
    verdict_set(runner->verdict, result->status, "%s", result->message);
    *runner->figure = result->figure;
    free(runner->step_json);
    runner->step_json = NULL;
    pthread_cond_broadcast(&runner->changed);
    return true;
}

bool client_runner_exchange(struct client_runner *runner, const struct step_result *result,
                            double wait_s, char **step, struct error *error)
{
    double until_s = clock_monotonic_s() + wait_s;
    *step = NULL;
    pthread_mutex_lock(&runner->lock);
    bool ok = take_result(runner, result, error);
    while (ok && !runner->step_json && !runner->is_closed && clock_monotonic_s() < until_s)
        wait_for_change(runner, until_s);
    if (ok && (runner->step_json || runner->is_closed)) {
        *step =
            allocated(strdup(runner->step_json ? runner->step_json : "{\"do\":\"end\"}"), error);
        runner->is_fetched = ok = *step != NULL;
    }
    pthread_mutex_unlock(&runner->lock);
    return ok;
}

static cJSON *describe_step(const char *action, const struct task *task,
                            const struct candidate *candidate, double timeout_s)
{
    cJSON *json = cJSON_CreateObject();
    json_put_string(json, "do", action);
    json_put(json, "problem", wire_problem(&task->problem));
    json_put_string(json, "kernel", candidate->kernel->name);
    json_put(json, "config", config_to_json(&candidate->config));
    json_put_real(json, "timeout_s", timeout_s);
    return json;
}

/* Posts a step, which it takes over, and waits for the result. The client may take `limit_s`. A
 * step is not cut short at the deadline, as only the client can stop it. `figure` may be NULL. */
static bool run_step(struct client_runner *runner, cJSON *step, double limit_s,
                     const struct deadline *deadline, double *figure, struct verdict *verdict,
                     struct error *error)
{
    double posted_s = clock_monotonic_s(), unused = NAN;
    verdict_cut(verdict, deadline);
    if (deadline_passed(deadline, posted_s)) {
        cJSON_Delete(step);
        return true;
    }
    json_put_integer(step, "step", runner->step + 1);
    json_put_real(step, "left_s", deadline->at_s - posted_s);
    char *text = json_print(step, error);
    if (!text)
        return false;
    pthread_mutex_lock(&runner->lock);
    runner->step++;
    runner->step_json = text;
    runner->is_fetched = false;
    runner->needs_figure = figure != NULL;
    runner->verdict = verdict;
    runner->figure = figure ? figure : &unused;
    pthread_cond_broadcast(&runner->changed);
    while (runner->step_json && !deadline_cancelled(deadline) &&
           clock_monotonic_s() < posted_s + patience_s + (runner->is_fetched ? limit_s : 0))
        wait_for_change(runner, clock_monotonic_s() + poll_s);
    bool is_answered = !runner->step_json;
    free(runner->step_json);
    runner->step_json = NULL;
    runner->figure = NULL;
    pthread_mutex_unlock(&runner->lock);
    if (!is_answered || (verdict->status == TRIAL_SKIPPED && !*verdict->message))
        verdict_cut(verdict, deadline);
    return is_answered || deadline_cancelled(deadline) ||
           fail(error, ERROR_UNAVAILABLE, NULL,
                "the client that runs the trials was silent for %.0f s: run it again to go on",
                clock_monotonic_s() - posted_s);
}

/* A client with no reference compares results with those of the default config. */
static bool find_default(struct client_runner *runner, const struct task *task,
                         const struct kernel *kernel, struct error *error)
{
    if (runner->usual.kernel == kernel && problem_equal(&runner->usual_for, &task->problem))
        return true;
    struct facts facts = device_facts(runner->device, &task->conditions);
    struct kernel_space *space = kernel_space_create(kernel, &task->problem, &facts, NULL, error);
    if (!space)
        return false;
    kernel_space_candidate(space, &space->default_point, &runner->usual);
    kernel_space_free(space);
    runner->usual_for = task->problem;
    return true;
}

static bool run_calls(struct client_runner *runner, cJSON *step, double calls,
                      const struct task *task, const struct deadline *deadline,
                      struct sample *sample, struct verdict *verdict, struct error *error)
{
    /* A worker of the client's that has died may have to prepare all over again. */
    double limit_s = (calls + calls_in_a_check) * task->timeout_s;
    double started_s = clock_monotonic_s();
    *sample = (struct sample){.time_us = INFINITY};
    json_put(step, "default", config_to_json(&runner->usual.config));
    json_put_boolean(step, "cold", task->conditions.cold);
    if (!run_step(runner, step, limit_s + (runner->built ? longest_build_s : 0), deadline,
                  &sample->time_us, verdict, error))
        return false;
    if (verdict->status != TRIAL_OK)
        return true;
    double took_us = (clock_monotonic_s() - started_s) * 1e6 / calls;
    runner->call_us = runner->call_us > 0 ? sqrt(runner->call_us * took_us) : took_us;
    if (task->problem.op->maximizes)
        sample->time_us = MAXIMIZED_SCALE / sample->time_us;
    return true;
}

/* The client has only its own inputs, so a check on any others has no result. */
static bool check(void *self, const struct task *task, const struct candidate *candidate,
                  const struct deadline *deadline, struct sample *last_call,
                  struct verdict *verdict, struct error *error)
{
    if (task->aside || task->check.is_final)
        return fail(error, ERROR_INVALID, NULL, "the client checks only its own inputs");
    return find_default(self, task, candidate->kernel, error) &&
           run_calls(self, describe_step("check", task, candidate, task->timeout_s), 1, task,
                     deadline, last_call, verdict, error);
}

static bool sample(void *self, const struct task *task, const struct candidate *candidate,
                   const struct batch *batch, const struct deadline *deadline, struct sample *taken,
                   struct verdict *verdict, struct error *error)
{
    if (!find_default(self, task, candidate->kernel, error))
        return false;
    cJSON *step = describe_step("sample", task, candidate, task->timeout_s);
    json_put_integer(step, "warm_up_calls", batch->warm_up_calls);
    json_put_integer(step, "calls", batch->calls);
    return run_calls(self, step, (double)(batch->warm_up_calls + batch->calls), task, deadline,
                     taken, verdict, error);
}

/* Candidates share a build if they differ only in knobs that it does not read. */
static uint64_t build_id(const struct candidate *candidate)
{
    const struct kernel *kernel = candidate->kernel;
    struct config config = {0};
    for (size_t i = 0; i < candidate->config.count; i++)
        if (kernel_knob(kernel, candidate->config.knobs[i].name)->needs_build)
            config.knobs[config.count++] = candidate->config.knobs[i];
    return candidate_id(kernel->name, &config);
}

static bool is_built(void *self, const struct task *task, const struct candidate *candidate)
{
    (void)task;
    const struct client_runner *runner = self;
    uint64_t id = build_id(candidate);
    for (size_t i = 0; i < runner->built_count; i++)
        if (runner->built[i] == id)
            return true;
    return !candidate->kernel->has_client_build;
}

static bool build(void *self, const struct task *task, struct trial *trials, size_t count,
                  const struct deadline *deadline, struct error *error)
{
    struct client_runner *runner = self;
    for (struct trial *trial = trials; trial < trials + count; trial++) {
        const struct candidate *candidate = &trial->candidate;
        verdict_pass(&trial->verdict);
        if (is_built(runner, task, candidate))
            continue;
        if (!run_step(runner, describe_step("build", task, candidate, longest_build_s),
                      longest_build_s, deadline, NULL, &trial->verdict, error) ||
            (trial->verdict.status == TRIAL_OK &&
             !array_append(&runner->built, &runner->built_count, build_id(candidate), error)))
            return false;
    }
    return true;
}

static bool can_run(void *self, const struct kernel *kernel, struct error *why)
{
    (void)self, (void)kernel, (void)why;
    return true;
}

static double call_us(void *self)
{
    return ((const struct client_runner *)self)->call_us;
}

struct runner client_runner_interface(struct client_runner *runner, const struct device *device,
                                      const struct op *op)
{
    runner->device = device;
    return (struct runner){
        runner, can_run, is_built, build, check, sample, .call_us = op->metric ? call_us : NULL};
}
