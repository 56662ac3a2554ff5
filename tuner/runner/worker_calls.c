#include "tuner/runner/worker_calls.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#include "tuner/base/file.h"
#include "tuner/measure/stopping.h"
#include "tuner/runner/blame.h"

enum { BATCH_CALLS = 3, MODULE_BYTES = 64 << 20 };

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
static const double host_bytes_per_s = 2e8, gpu_bytes_per_s = 2e10;
static const double exercise_us = 2e5;
/* No core stores more than two cache lines a cycle. */
static const double most_core_bytes_per_us = 1e6;
/* A call that is timed singly may measure this much too little. */
static const double clock_error_us = 0.05;
/* The daemon waits for a sample a little longer than the worker says that it took. */
static const double wait_excess = 1.5, wait_overhead_s = 2e-3;
/* Restoring an inout buffer is not timed. It runs at least this fast, with this cost for each call.
 */
static const double restored_bytes_per_s = 5e8, restoring_s = 1e-5;
/* No load on the machine delays the reply to ever longer batches, up to one of this length. */
static const double telling_wait_s = 2;

static uint64_t shape_key(const struct visit *visit)
{
    return XXH3_64bits(&visit->workload, offsetof(struct workload, seed));
}

/* Values that crash a reference at one size will at any other. */
static uint64_t inputs_key(const struct visit *visit)
{
    const struct workload *workload = &visit->workload;
    if (workload->draw == DRAW_TIMED)
        return XXH3_64bits(workload, sizeof *workload);
    return XXH3_64bits_withSeed(workload->op_module, sizeof workload->op_module,
                                workload->seed + workload->draw);
}

static uint64_t writer_key(const struct visit *visit, const struct candidate *candidate)
{
    struct config_label label = config_label(&candidate->config);
    return XXH3_64bits_withSeed(label.text, strlen(label.text), shape_key(visit)) ^
           XXH3_64bits(visit->invocation.module, strlen(visit->invocation.module));
}

/* NaN if the op has not prepared this shape's timed inputs lately. */
static double usual_preparing_s(const struct visit *visit)
{
    bool is_known = visit->station->preparing[visit->task->aside].shape_key == shape_key(visit);
    return is_known ? visit->station->preparing[visit->task->aside].longest_s : (double)NAN;
}

static double op_timeout_s(const struct visit *visit, enum verb verb)
{
    const struct task *task = visit->task;
    if (task->problem.op->origin == ORIGIN_BUILT_IN)
        return built_in_op_timeout_s;
    if (verb == VERB_PREPARE && task->check.draw != DRAW_TIMED && !isnan(usual_preparing_s(visit)))
        return other_draw_timeout_s + other_draw_slowdown * usual_preparing_s(visit);
    return fmax(task->timeout_s, task->check.kind == CHECK_TRIAL && verb == VERB_PREPARE
                                     ? 0
                                     : finalist_op_timeout_s) +
           op_overhead_s + layout_bytes(&visit->workload.layout) / op_bytes_per_s;
}

/* False if the visit cannot go on; its verdict or its fault then says why. */
static bool ask(struct visit *visit, struct worker_request *request, double timeout_s,
                struct worker_reply *reply)
{
    request->workspace = visit->task->aside;
    enum exchange exchange = EXCHANGE_CUT;
    double asked_at_s = clock_monotonic_s();
    if (!deadline_passed(visit->deadline, asked_at_s))
        exchange =
            worker_exchange(&visit->station->worker, request, timeout_s, visit->deadline, reply);
    visit->waited_s = clock_monotonic_s() - asked_at_s;
    if (exchange == EXCHANGE_REPLIED) {
        visit->answer = reply->answer;
        readings_update(&visit->station->readings, &reply->readings);
    }
    if (exchange == EXCHANGE_REPLIED && reply->answer == ANSWER_DONE)
        return true;
    blame_assign(visit,
                 &(struct failure){request->verb, exchange, reply, visit->waited_s, timeout_s});
    if (visit->faulted && exchange != EXCHANGE_REPLIED)
        recent_keys_add(&visit->station->fatal_inputs, inputs_key(visit));
    return false;
}

static bool prepare(struct visit *visit, int *round)
{
    struct worker_request request = {.verb = VERB_PREPARE, .prepare.round = *round};
    struct worker_reply reply;
    memcpy(&request.prepare.workload, &visit->workload, sizeof visit->workload);
    bool prepared = ask(visit, &request, op_timeout_s(visit, VERB_PREPARE), &reply);
    if (prepared && reply.round < *round)
        *round = reply.round;
    struct prepared *workspace = &visit->station->workspaces[visit->task->aside];
    workspace->holds_timed_inputs = prepared && *round == TIMED_ROUND;
    memcpy(&workspace->workload, &visit->workload, sizeof visit->workload);
    if (prepared && visit->workload.draw == DRAW_TIMED) {
        visit->station->preparing[visit->task->aside].longest_s =
            fmax(usual_preparing_s(visit), visit->waited_s);
        visit->station->preparing[visit->task->aside].shape_key = shape_key(visit);
    }
    return prepared;
}

static double overhead_of_s(const struct visit *visit, const struct batch *batch)
{
    if (visit->station->device->type->is_host)
        return overhead_s;
    double bytes = layout_bytes(&visit->workload.layout);
    return (visit->invocation.library ? gpu_library_overhead_s : gpu_overhead_s) +
           bytes / host_bytes_per_s +
           (double)batch->calls * (gpu_call_overhead_s + bytes / gpu_bytes_per_s);
}

static bool run(struct visit *visit, enum verb verb, const struct batch *batch)
{
    struct worker_request request = {.verb = verb, .run = {visit->invocation, *batch}};
    struct worker_reply reply;
    double timeout_s = visit->task->timeout_s;
    visit->station->used = true;
    if (!ask(visit, &request,
             timeout_s + visit->invocation.repeat_s + 2 * batch_duration_s(batch) +
                 overhead_of_s(visit, batch),
             &reply))
        return false;
    if (reply.time_us > timeout_s * 1e6) {
        blame_assign(visit,
                     &(struct failure){verb, EXCHANGE_TIMED_OUT, &reply, timeout_s, timeout_s});
        return false;
    }
    /* No clock shows a call to take no time at all, and a ratio must not divide by it. */
    *visit->sample = (struct sample){fmax(reply.time_us, 1e-4), reply.disturbed != 0, reply.tick_us,
                                     reply.settle_s};
    return true;
}

/* Only an op's own check can let a kernel leave a part of an `out` buffer alone. */
static bool may_be_partly_written(const struct op *op)
{
    return op->check && op->origin != ORIGIN_BUILT_IN;
}

static bool check_round(struct visit *visit, const struct candidate *candidate, int *round,
                        const struct batch *batch)
{
    const struct task *task = visit->task;
    struct worker_request verify = {.verb = VERB_VERIFY,
                                    .verify.each_element = task->check.kind != CHECK_TRIAL};
    struct worker_reply reply;
    if (!prepare(visit, round) || !run(visit, VERB_CALL, batch))
        return false;
    verify.verify.tell_if_all_written =
        *round == TIMED_ROUND && !task->aside && may_be_partly_written(task->problem.op);
    if (!ask(visit, &verify, op_timeout_s(visit, VERB_VERIFY), &reply))
        return false;
    if (reply.wrote_all)
        recent_keys_add(&visit->station->whole_writers, writer_key(visit, candidate));
    return true;
}

static void check_rounds(struct visit *visit, const struct candidate *candidate, int first,
                         int last)
{
    for (int round = first; round >= last; round--) {
        if (!check_round(visit, candidate, &round, &(struct batch){.calls = 1}))
            return;
        /* Giving up between calls keeps the worker warm, as stopping one would not. */
        double call_s = visit->sample->time_us * 1e-6;
        if (round > last && clock_monotonic_s() + (round - last) * call_s > visit->deadline->at_s) {
            verdict_set(visit->verdict, TRIAL_SKIPPED,
                        "a call takes %s, too long for the time left: raise budget_s to try it",
                        text_duration(call_s * 1e6).text);
            visit->verdict->slow_call_s = call_s;
            return;
        }
    }
}

/* A module's text holds the names of the functions that it imports. */
static bool may_have_threads(const struct visit *visit, const struct candidate *candidate)
{
    struct error ignored;
    size_t length = 0;
    if (!visit->station->device->type->is_host || candidate->kernel->link[0])
        return true;
    char *module = file_read(visit->invocation.module, MODULE_BYTES, &length, &ignored);
    const char *starters[] = {"pthread_create", "thrd_create", "GOMP_"};
    bool found = !module;
    for (size_t i = 0; !found && i < LENGTH(starters) - (visit->invocation.threads == 1); i++)
        found = memmem(module, length, starters[i], strlen(starters[i])) != NULL;
    free(module);
    return found;
}

/* The worker repeats the call by itself for as long as the outputs stay the same. */
static void check_repeats(struct visit *visit, const struct candidate *candidate)
{
    double until_s = clock_monotonic_s() + visit->task->check.repeat_s;
    bool goes_on = may_have_threads(visit, candidate);
    for (int round = FIRST_ROUND; goes_on;) {
        visit->invocation.repeat_s = until_s - clock_monotonic_s();
        goes_on = visit->invocation.repeat_s > 0 &&
                  check_round(visit, candidate, &round, &(struct batch){.calls = 1});
    }
}

/* False, with a fault or a verdict, if the op's own code should not be run on these inputs. */
static bool is_worth_preparing(struct visit *visit)
{
    const struct check *check = &visit->task->check;
    if (check->is_final && recent_keys_have(&visit->station->fatal_inputs, inputs_key(visit))) {
        visit->faulted = true;
        visit->answer = ANSWER_UNSUITED;
        return fail(visit->error, ERROR_INVALID, "op", "the op crashes or hangs on these inputs");
    }
    /* To compare the outputs may take some more runs of the reference. */
    if (check->is_optional &&
        deadline_passed(visit->deadline,
                        clock_monotonic_s() + 4 * fmax(0, usual_preparing_s(visit))))
        verdict_cut(visit->verdict, visit->deadline);
    return visit->verdict->status == TRIAL_OK;
}

void worker_calls_check(struct visit *visit, const struct candidate *candidate)
{
    const struct check *check = &visit->task->check;
    bool trial_has_all_rounds = visit->station->device->type->is_host;
    int first_round = FIRST_ROUND, timed_round = TIMED_ROUND;
    if (!is_worth_preparing(visit))
        return;
    switch (check->kind) {
    case CHECK_TRIAL:
        check_rounds(visit, candidate, trial_has_all_rounds ? FIRST_ROUND : TIMED_ROUND,
                     TIMED_ROUND);
        break;
    case CHECK_OTHER_ROUNDS:
        if (!trial_has_all_rounds && visit->task->problem.op->check)
            check_rounds(visit, candidate, FIRST_ROUND, TIMED_ROUND + 1);
        break;
    case CHECK_ALL_ROUNDS:
        check_rounds(visit, candidate, FIRST_ROUND, TIMED_ROUND);
        break;
    case CHECK_FIRST_ROUND:
        check_round(visit, candidate, &first_round, &(struct batch){.calls = 1});
        break;
    case CHECK_BATCH:
        check_round(visit, candidate, &timed_round,
                    &(struct batch){
                        .calls = BATCH_CALLS, .exact_calls = true, .expected_us = check->call_us});
        break;
    case CHECK_REPEATS:
        check_repeats(visit, candidate);
        break;
    }
}

void worker_calls_check_under_load(struct visit *visit, const struct candidate *candidate)
{
    worker_calls_check(visit, candidate);
    if (visit->faulted || visit->verdict->status != TRIAL_OK)
        return;
    struct batch batch = {.calls = (int64_t)(exercise_us / visit->sample->time_us),
                          .expected_us = visit->sample->time_us};
    if (batch.calls > 0 && run(visit, VERB_SAMPLE, &batch))
        worker_calls_check(visit, candidate);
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
static double least_call_us(const struct visit *visit)
{
    const struct device *device = visit->station->device;
    if (!device->type->is_host || !visit->invocation.spot_checks)
        return visit->task->least_call_us;
    double bytes_per_us = most_core_bytes_per_us * (double)device->facts.of[FACT_CORES];
    return fmax(visit->task->least_call_us,
                bytes_in_role(&visit->workload.layout, ROLE_OUT, false) / bytes_per_us);
}

static bool is_late(const struct visit *visit, const struct batch *batch)
{
    double restored_bytes = bytes_in_role(&visit->workload.layout, ROLE_INOUT, true);
    double call_s = visit->sample->time_us * 1e-6 +
                    (restored_bytes > 0 ? restoring_s + restored_bytes / restored_bytes_per_s : 0);
    return visit->waited_s >
           wait_excess * call_s * (double)(batch->warm_up_calls + batch->calls) + wait_overhead_s;
}

/* A kernel can reach the worker's clock, but not the daemon's. A late reply is most often the
 * machine's doing, so the batch is made longer until such delays no longer count. */
static void hold_to_own_clock(struct visit *visit)
{
    struct sample sample = *visit->sample;
    struct batch batch = *visit->batch;
    for (int longer = 0; is_late(visit, &batch); longer++) {
        if (visit->waited_s > telling_wait_s && longer > 0) {
            verdict_set(visit->verdict, TRIAL_WRONG,
                        "the worker's clock gave %s a call, and the daemon's %s: it must not "
                        "tamper with the timing",
                        text_duration(visit->sample->time_us).text,
                        text_duration(visit->waited_s * 1e6 / (double)batch.calls).text);
            return;
        }
        batch = (struct batch){.calls = batch.calls * (longer ? 4 : 1),
                               .expected_us = visit->waited_s * 1e6 / (double)batch.calls};
        if (!run(visit, VERB_SAMPLE, &batch))
            return;
    }
    *visit->sample = sample;
}

void worker_calls_sample(struct visit *visit, const struct candidate *candidate)
{
    struct prepared *workspace = &visit->station->workspaces[visit->task->aside];
    bool is_ready =
        workspace->holds_timed_inputs && workload_equal(&workspace->workload, &visit->workload);
    int round = TIMED_ROUND;
    visit->invocation.spot_checks =
        !may_be_partly_written(visit->task->problem.op) ||
        recent_keys_have(&visit->station->whole_writers, writer_key(visit, candidate));
    if (!(is_ready || prepare(visit, &round)) || !run(visit, VERB_SAMPLE, visit->batch) ||
        candidate->kernel->origin == ORIGIN_BUILT_IN)
        return;
    if (visit->sample->time_us + clock_error_us < least_call_us(visit))
        verdict_set(visit->verdict, TRIAL_WRONG,
                    "a timed call took %s, and this device cannot do the work in under %s",
                    text_duration(visit->sample->time_us).text,
                    text_duration(least_call_us(visit)).text);
    else if (visit->station->device->type->is_host && !visit->batch->cold)
        hold_to_own_clock(visit);
}
