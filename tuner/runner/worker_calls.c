/* The requests to a worker that make up one check or one sample, and how long each may take. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <xxhash.h>

#include "tuner/base/file.h"
#include "tuner/measure/stopping.h"
#include "tuner/runner/execution.h"

enum {
    BATCH_CALLS = 3,         /* A checked batch has a first call, a middle one and a last. */
    MODULE_BYTES = 64 << 20, /* A larger module is not searched, and is taken to have threads. */
    BATCH_GROWTH = 4,        /* A batch whose reply is late again is made this much longer. */
};

/* A built-in op's code is known to end. Another's has as long as a call, and time to fill its
 * buffers. A finalist's short limit is for the candidate alone. */
static const double built_in_op_timeout_s = 600, finalist_op_timeout_s = 30;
static const double op_overhead_s = 2, op_bytes_per_s = 2e7;
/* An iteration may never end on inputs of another scale, and that must not use up the play-off's
 * time. So the op gets a multiple of what it took on the timed inputs. */
static const double other_draw_timeout_s = 0.3, other_draw_slowdown = 20;
/* Beside the calls, a request may have to load a module. */
static const double overhead_s = 0.5;
/* On a GPU it also copies the buffers both ways, a library has hundreds of megabytes to load, and
 * each call may be restored and waited for on its own. */
static const double gpu_overhead_s = 2, gpu_library_overhead_s = 30, gpu_call_overhead_s = 2e-4;
/* These rates are well under those of the slowest bus and the slowest GPU. */
static const double host_bytes_per_s = 2e8, gpu_bytes_per_s = 2e10;
/* A batch may take this many times as long as expected before its time-out begins to run. */
static const double batch_slack = 2;
/* To compare the outputs may take up to this many runs of the reference. */
static const double reference_runs = 4;
/* A check under load calls the candidate for this long, which is more than a trial's samples do. */
static const double load_us = 2e5;
/* A clock may show a call to take no time at all, and a ratio must not divide by that. */
static const double least_time_us = 1e-4;
/* No core stores more than two cache lines a cycle. */
static const double most_core_bytes_per_us = 1e6;
/* A call that is timed singly may measure this much too little. */
static const double clock_error_us = 0.05;
/* The daemon waits for a sample a little longer than the worker says that it took. */
static const double wait_excess = 1.5, wait_overhead_s = 2e-3;
/* Restoring an inout buffer is not timed. It runs at least this fast, with this cost a call. */
static const double restored_bytes_per_s = 5e8, restoring_s = 1e-5;
/* No load on the machine delays the reply to ever longer batches, up to one of this length. */
static const double conclusive_wait_s = 2;

static bool recent_keys_have(const struct recent_keys *recent, uint64_t key)
{
    for (size_t i = 0; i < MIN(recent->added, REMEMBERED_KEYS); i++)
        if (recent->keys[i] == key)
            return true;
    return false;
}

static void recent_keys_add(struct recent_keys *recent, uint64_t key)
{
    if (!recent_keys_have(recent, key))
        recent->keys[recent->added++ % REMEMBERED_KEYS] = key;
}

static struct workspace_state *workspace_of(const struct execution *execution)
{
    return &execution->runner->workspaces[execution->task->aside];
}

static uint64_t shape_key(const struct execution *execution)
{
    return XXH3_64bits(&execution->workload, offsetof(struct workload, seed));
}

/* Values that crash a reference at one size will at any other. */
static uint64_t inputs_key(const struct execution *execution)
{
    const struct workload *workload = &execution->workload;
    if (workload->draw == DRAW_TIMED)
        return XXH3_64bits(workload, sizeof *workload);
    return XXH3_64bits_withSeed(workload->op_module, sizeof workload->op_module,
                                workload->seed * DRAW_COUNT + workload->draw);
}

static uint64_t writer_key(const struct execution *execution)
{
    struct label label = config_label(&execution->candidate->config);
    return XXH3_64bits_withSeed(label.text, strlen(label.text), shape_key(execution)) ^
           XXH3_64bits(execution->invocation.module, strlen(execution->invocation.module));
}

/* How long the op takes to prepare this shape's timed inputs, or NaN if that is not known. */
static double usual_preparing_s(const struct execution *execution)
{
    const struct workspace_state *workspace = workspace_of(execution);
    return workspace->shape_key == shape_key(execution) ? workspace->preparing_s : (double)NAN;
}

static double op_timeout_s(const struct execution *execution, enum verb verb)
{
    const struct task *task = execution->task;
    if (task->problem.op->origin == ORIGIN_BUILT_IN)
        return built_in_op_timeout_s;
    if (verb == VERB_PREPARE && task->check.draw != DRAW_TIMED &&
        !isnan(usual_preparing_s(execution)))
        return other_draw_timeout_s + other_draw_slowdown * usual_preparing_s(execution);
    return fmax(task->timeout_s, task->check.kind == CHECK_TRIAL && verb == VERB_PREPARE
                                     ? 0
                                     : finalist_op_timeout_s) +
           op_overhead_s + layout_bytes(&execution->workload.layout) / op_bytes_per_s;
}

/* Returns false if the execution cannot go on. Its verdict or its fault then says why. */
static bool send_request(struct execution *execution, struct worker_request *request,
                         double timeout_s, struct worker_reply *reply)
{
    request->workspace = execution->task->aside;
    enum exchange_result result = EXCHANGE_CUT;
    double asked_at_s = clock_monotonic_s();
    if (!deadline_passed(execution->deadline, asked_at_s))
        result = worker_exchange(&execution->runner->worker, request, timeout_s,
                                 execution->deadline, reply);
    execution->waited_s = clock_monotonic_s() - asked_at_s;
    if (result == EXCHANGE_REPLIED) {
        execution->answer = reply->answer;
        readings_update(&execution->runner->readings, &reply->readings);
    }
    if (result == EXCHANGE_REPLIED && reply->answer == ANSWER_DONE)
        return true;
    execution_blame(execution, request->verb, result, reply, timeout_s);
    if (execution->faulted && result != EXCHANGE_REPLIED)
        recent_keys_add(&execution->runner->fatal_inputs, inputs_key(execution));
    return false;
}

static bool prepare(struct execution *execution, int *round)
{
    struct worker_request request = {.verb = VERB_PREPARE, .prepare.round = *round};
    struct worker_reply reply;
    memcpy(&request.prepare.workload, &execution->workload, sizeof execution->workload);
    if (execution->workload.standard == STANDARD_ON_DEVICE)
        request.prepare.reference = execution->reference;
    bool prepared =
        send_request(execution, &request, op_timeout_s(execution, VERB_PREPARE), &reply);
    if (prepared && reply.round < *round)
        *round = reply.round;
    struct workspace_state *workspace = workspace_of(execution);
    workspace->holds_timed_inputs = prepared && *round == TIMED_ROUND;
    memcpy(&workspace->workload, &execution->workload, sizeof execution->workload);
    if (prepared && execution->workload.draw == DRAW_TIMED) {
        workspace->preparing_s = fmax(usual_preparing_s(execution), execution->waited_s);
        workspace->shape_key = shape_key(execution);
    }
    return prepared;
}

static double overhead_of_s(const struct execution *execution, const struct batch *batch)
{
    if (execution->runner->device->type->is_host)
        return overhead_s;
    double bytes = layout_bytes(&execution->workload.layout);
    return (execution->invocation.library ? gpu_library_overhead_s : gpu_overhead_s) +
           bytes / host_bytes_per_s +
           (double)batch->calls * (gpu_call_overhead_s + bytes / gpu_bytes_per_s);
}

static bool run(struct execution *execution, enum verb verb, const struct batch *batch)
{
    struct worker_request request = {.verb = verb, .run = {execution->invocation, *batch}};
    struct worker_reply reply;
    double timeout_s = execution->task->timeout_s;
    execution->runner->used = true;
    if (!send_request(execution, &request,
                      timeout_s + execution->invocation.repeat_s +
                          batch_slack * batch_duration_s(batch) + overhead_of_s(execution, batch),
                      &reply))
        return false;
    if (reply.time_us > timeout_s * 1e6) {
        execution_blame(execution, verb, EXCHANGE_TIMED_OUT, &reply, timeout_s);
        return false;
    }
    *execution->sample = (struct sample){fmax(reply.time_us, least_time_us), reply.disturbed != 0,
                                         reply.tick_us, reply.settle_s};
    return true;
}

/* Only an op's own check can let a kernel leave a part of an `out` buffer alone. */
static bool may_be_partly_written(const struct op *op)
{
    return op->check && op->origin != ORIGIN_BUILT_IN;
}

static bool check_round(struct execution *execution, int *round, const struct batch *batch)
{
    const struct task *task = execution->task;
    struct worker_request verify = {.verb = VERB_VERIFY,
                                    .verify.each_element = task->check.kind != CHECK_TRIAL};
    struct worker_reply reply;
    if (!prepare(execution, round) || !run(execution, VERB_CALL, batch))
        return false;
    verify.verify.tell_if_all_written =
        *round == TIMED_ROUND && !task->aside && may_be_partly_written(task->problem.op);
    if (!send_request(execution, &verify, op_timeout_s(execution, VERB_VERIFY), &reply))
        return false;
    if (reply.wrote_all)
        recent_keys_add(&execution->runner->whole_writers, writer_key(execution));
    return true;
}

static void check_rounds(struct execution *execution, int first, int last)
{
    for (int round = first; round >= last; round--) {
        if (!check_round(execution, &round, &(struct batch){.calls = 1}))
            return;
        /* Giving up between calls keeps the worker warm, as stopping one would not. */
        double call_s = execution->sample->time_us * 1e-6;
        if (round > last &&
            clock_monotonic_s() + (round - last) * call_s > execution->deadline->at_s) {
            verdict_set(execution->verdict, TRIAL_SKIPPED,
                        "a call takes %s, too long for the time left: raise budget_s to try it",
                        text_duration(call_s * 1e6).text);
            execution->verdict->slow_call_s = call_s;
            return;
        }
    }
}

/* A module's text holds the names of the functions that it imports. */
static bool may_have_threads(const struct execution *execution)
{
    struct error ignored;
    size_t length = 0;
    if (!execution->runner->device->type->is_host || execution->candidate->kernel->link[0])
        return true;
    char *module = file_read(execution->invocation.module, MODULE_BYTES, &length, &ignored);
    const char *starters[] = {"pthread_create", "thrd_create", "GOMP_"};
    bool found = !module;
    for (size_t i = 0; !found && i < LENGTH(starters) - (execution->invocation.threads == 1); i++)
        found = memmem(module, length, starters[i], strlen(starters[i])) != NULL;
    free(module);
    return found;
}

/* The worker repeats the call by itself for as long as the outputs stay the same. */
static void check_repeats(struct execution *execution)
{
    double until_s = clock_monotonic_s() + execution->task->check.repeat_s;
    bool goes_on = may_have_threads(execution);
    for (int round = FIRST_ROUND; goes_on;) {
        execution->invocation.repeat_s = until_s - clock_monotonic_s();
        goes_on = execution->invocation.repeat_s > 0 &&
                  check_round(execution, &round, &(struct batch){.calls = 1});
    }
}

/* Returns false, with a fault or a verdict, if the op's code should not be run on these inputs. */
static bool is_worth_preparing(struct execution *execution)
{
    const struct check *check = &execution->task->check;
    if (check->is_final &&
        recent_keys_have(&execution->runner->fatal_inputs, inputs_key(execution))) {
        execution->faulted = true;
        execution->answer = ANSWER_UNSUITED;
        return fail(execution->error, ERROR_INVALID, "op",
                    "the op crashes or hangs on these inputs");
    }
    if (check->is_optional &&
        deadline_passed(execution->deadline,
                        clock_monotonic_s() +
                            reference_runs * fmax(0, usual_preparing_s(execution))))
        verdict_cut(execution->verdict, execution->deadline);
    return execution->verdict->status == TRIAL_OK;
}

void worker_calls_check(struct execution *execution)
{
    const struct check *check = &execution->task->check;
    bool trial_has_all_rounds = execution->runner->device->type->is_host;
    int first_round = FIRST_ROUND, timed_round = TIMED_ROUND;
    if (!is_worth_preparing(execution))
        return;
    switch (check->kind) {
    case CHECK_TRIAL:
        check_rounds(execution, trial_has_all_rounds ? FIRST_ROUND : TIMED_ROUND, TIMED_ROUND);
        break;
    case CHECK_OTHER_ROUNDS:
        if (!trial_has_all_rounds && execution->task->problem.op->check)
            check_rounds(execution, FIRST_ROUND, TIMED_ROUND + 1);
        break;
    case CHECK_ALL_ROUNDS:
        check_rounds(execution, FIRST_ROUND, TIMED_ROUND);
        break;
    case CHECK_FIRST_ROUND:
        check_round(execution, &first_round, &(struct batch){.calls = 1});
        break;
    case CHECK_BATCH:
        check_round(execution, &timed_round,
                    &(struct batch){
                        .calls = BATCH_CALLS, .exact_calls = true, .expected_us = check->call_us});
        break;
    case CHECK_REPEATS:
        check_repeats(execution);
        break;
    }
}

void worker_calls_check_under_load(struct execution *execution)
{
    worker_calls_check(execution);
    if (execution->faulted || execution->verdict->status != TRIAL_OK)
        return;
    struct batch batch = {.calls = (int64_t)(load_us / execution->sample->time_us),
                          .expected_us = execution->sample->time_us};
    if (batch.calls > 0 && run(execution, VERB_SAMPLE, &batch))
        worker_calls_check(execution);
}

static double bytes_in_role(const struct layout *layout, enum role role, bool with_integers)
{
    double bytes = 0;
    for (const struct operand *each = layout->operands; each < layout->operands + layout->count;
         each++)
        if (each->role == role && (with_integers || !type_info(each->type)->is_integer))
            bytes += (double)each->count * (double)type_info(each->type)->bytes;
    return bytes;
}

/* Nothing shows that an output of integers has been written whole, so those do not count. */
static double least_call_us(const struct execution *execution)
{
    const struct device *device = execution->runner->device;
    if (!device->type->is_host || !execution->invocation.spot_checks)
        return execution->task->least_call_us;
    double bytes_per_us = most_core_bytes_per_us * (double)device->facts.of[FACT_CORES];
    return fmax(execution->task->least_call_us,
                bytes_in_role(&execution->workload.layout, ROLE_OUT, false) / bytes_per_us);
}

static bool is_late(const struct execution *execution, const struct batch *batch)
{
    double restored_bytes = bytes_in_role(&execution->workload.layout, ROLE_INOUT, true);
    double call_s = execution->sample->time_us * 1e-6 +
                    (restored_bytes > 0 ? restoring_s + restored_bytes / restored_bytes_per_s : 0);
    return execution->waited_s >
           wait_excess * call_s * (double)(batch->warm_up_calls + batch->calls) + wait_overhead_s;
}

/* A kernel can reach the worker's clock, but not the daemon's. A late reply is most often the
 * machine's doing, so the batch is made longer until such delays no longer count. */
static void compare_clocks(struct execution *execution)
{
    struct sample sample = *execution->sample;
    struct batch batch = *execution->batch;
    for (int longer = 0; is_late(execution, &batch); longer++) {
        if (execution->waited_s > conclusive_wait_s && longer > 0) {
            verdict_set(execution->verdict, TRIAL_WRONG,
                        "the worker's clock gave %s a call, and the daemon's %s: it must not "
                        "tamper with the timing",
                        text_duration(execution->sample->time_us).text,
                        text_duration(execution->waited_s * 1e6 / (double)batch.calls).text);
            return;
        }
        batch = (struct batch){.calls = batch.calls * (longer ? BATCH_GROWTH : 1),
                               .expected_us = execution->waited_s * 1e6 / (double)batch.calls};
        if (!run(execution, VERB_SAMPLE, &batch))
            return;
    }
    *execution->sample = sample;
}

void worker_calls_sample(struct execution *execution)
{
    struct workspace_state *workspace = workspace_of(execution);
    bool is_ready =
        workspace->holds_timed_inputs && workload_equal(&workspace->workload, &execution->workload);
    int round = TIMED_ROUND;
    execution->invocation.spot_checks =
        !may_be_partly_written(execution->task->problem.op) ||
        recent_keys_have(&execution->runner->whole_writers, writer_key(execution));
    if (!(is_ready || prepare(execution, &round)) ||
        !run(execution, VERB_SAMPLE, execution->batch) ||
        execution->candidate->kernel->origin == ORIGIN_BUILT_IN)
        return;
    if (execution->sample->time_us + clock_error_us < least_call_us(execution))
        verdict_set(execution->verdict, TRIAL_WRONG,
                    "a timed call took %s, and this device cannot do the work in under %s",
                    text_duration(execution->sample->time_us).text,
                    text_duration(least_call_us(execution)).text);
    else if (execution->runner->device->type->is_host && !execution->batch->cold)
        compare_clocks(execution);
}
