/* Whose fault it was when a worker did not do as it was asked. */
#include "tuner/runner/execution.h"

/* Code that has run this long when the budget ends is named as the cause. */
static const double suspect_wait_s = 0.25;

static void blame_op(struct execution *execution, enum exchange_result result,
                     const struct worker_reply *reply, double timeout_s)
{
    const struct op *op = execution->task->problem.op;
    char code[2 * NAME_SIZE];
    text_copy(code, sizeof code, op->check ? "check" : "reference");
    if (op_trusts_default(op) && op->reference_kernel)
        text_append(code, sizeof code, ", the default config of %s,", op->reference_kernel->name);
    struct label label = problem_label(&execution->task->problem);
    execution->faulted = true;
    if (result == EXCHANGE_REPLIED) {
        error_set(execution->error, reply->answer == ANSWER_UNSUITED ? ERROR_INVALID : ERROR_SYSTEM,
                  NULL, "cannot prepare %s: %s%s", label.text, reply->message,
                  op->entry && strstr(reply->message, "reference is wrong")
                      ? ". See that the prototype has each array's size and type, and give indices "
                        "a range"
                      : "");
    } else if (result == EXCHANGE_TIMED_OUT) {
        execution->verdict->status = TRIAL_TIMEOUT;
        error_set(
            execution->error, ERROR_INVALID, "op",
            "the op %s is at fault: on %s, its %s did not return within %.3g s: if it is only "
            "slow, raise timeout_s",
            op->name, label.text, code, timeout_s);
    } else {
        error_set(execution->error, ERROR_INVALID, "op", "the op %s is at fault: on %s, its %s %s",
                  op->name, label.text, code, reply->message);
    }
}

static bool runs_op_code(const struct op *op, enum verb verb)
{
    return verb == VERB_PREPARE || (verb == VERB_VERIFY && op->origin != ORIGIN_BUILT_IN);
}

static void note_cut(struct execution *execution, enum verb verb)
{
    double waited_s = execution->waited_s;
    const struct op *op = execution->task->problem.op;
    verdict_cut(execution->verdict, execution->deadline);
    if (runs_op_code(op, verb) && (verb == VERB_PREPARE || op->check) &&
        op->origin != ORIGIN_BUILT_IN && waited_s > suspect_wait_s &&
        !deadline_cancelled(execution->deadline))
        verdict_set(execution->verdict, TRIAL_SKIPPED,
                    "the op %s is at fault: its %s did not return in the %.3g s that were left: if "
                    "it is only slow, raise budget_s",
                    op->name, op->check ? "check" : "reference", waited_s);
}

static void blame_candidate(struct execution *execution, enum exchange_result result,
                            const struct worker_reply *reply)
{
    if (result == EXCHANGE_TIMED_OUT)
        verdict_set(execution->verdict, TRIAL_TIMEOUT, "a call did not return within %g s",
                    execution->task->timeout_s);
    else if (result == EXCHANGE_DIED)
        verdict_set(execution->verdict, TRIAL_CRASH, "the worker %s", reply->message);
    else if (reply->answer == ANSWER_LOST)
        verdict_set(execution->verdict, TRIAL_CRASH, "the context was lost: %s", reply->message);
    else
        verdict_set(execution->verdict,
                    reply->answer == ANSWER_WRONG ? TRIAL_WRONG : TRIAL_LAUNCH_ERROR, "%s",
                    reply->message);
    confinement_explain(&execution->runner->device->host->confinement, execution->verdict->message,
                        sizeof execution->verdict->message);
}

void execution_blame(struct execution *execution, enum verb verb, enum exchange_result result,
                     const struct worker_reply *reply, double timeout_s)
{
    bool is_ops_fault = runs_op_code(execution->task->problem.op, verb);
    if (result == EXCHANGE_REPLIED)
        is_ops_fault = verb == VERB_PREPARE || reply->answer == ANSWER_FAULT;
    if (result == EXCHANGE_CUT)
        note_cut(execution, verb);
    else if (is_ops_fault)
        blame_op(execution, result, reply, timeout_s);
    else
        blame_candidate(execution, result, reply);
}
