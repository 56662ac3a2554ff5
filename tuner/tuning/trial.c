#include "tuner/tuning/trial.h"

#include <math.h>

#include "tuner/measure/stopping.h"

enum { MAX_RETAKES = 3, CALLS_IN_A_TRIAL = 4, MAX_SCOUTS = 64 };

/* In flops or bytes: a shape this small takes a poor kernel about a tenth of a second. */
static const double small_effort = 0x1p26;
/* A call this long is mostly work, not overhead, so it can be scaled up. */
static const double telling_call_us = 20000;
/* How much slower for each flop a kernel can get as its data leaves the caches. */
static const double worst_slowdown = 8;

/* For one sample. A longer one is seldom luckier the next time, and would cost whole trials. */
static const double retaking_s = 0.05;

struct timing timing_assumed(double time_us)
{
    return (struct timing){{time_us, time_us, time_us}, CALLS_IN_A_TRIAL * time_us * 1e-6};
}

static double time_left_s(const struct trial_context *context, const struct deadline *deadline)
{
    return deadline->at_s - clock_now_s(context->clock);
}

void trial_predict_time(const struct trial_context *context, const struct candidate *candidate,
                        const struct deadline *deadline, struct verdict *verdict)
{
    double effort = problem_effort(&context->task.problem);
    struct problem ladder[MAX_SCOUTS] = {context->task.problem};
    size_t rung = 0;
    for (; rung + 1 < MAX_SCOUTS && problem_effort(&ladder[rung]) > small_effort; rung++) {
        ladder[rung + 1] = ladder[rung];
        problem_halve(&ladder[rung + 1]);
    }
    struct task task = context->task;
    task.aside = true;
    for (; rung > 0 && !candidate->kernel->specialize; rung--) {
        struct sample call = {0};
        struct error ignored; /* the trial itself reports a fault that lasts */
        task.problem = ladder[rung];
        if (!candidate_is_legal(candidate, &task.problem, &context->facts) ||
            !context->runner.check(context->runner.self, &task, candidate, deadline, &call, verdict,
                                   &ignored))
            break;
        if (verdict->status == TRIAL_TIMEOUT ||
            (verdict->status == TRIAL_SKIPPED && time_left_s(context, deadline) <= 0))
            return;
        if (verdict->status != TRIAL_OK)
            break;
        double predicted_s = call.time_us * 1e-6 * effort / problem_effort(&task.problem);
        double allowed_s = fmin(task.timeout_s, time_left_s(context, deadline) / CALLS_IN_A_TRIAL);
        if (predicted_s * worst_slowdown < allowed_s)
            break;
        if (predicted_s > allowed_s && (call.time_us > telling_call_us || rung == 1)) {
            verdict_set(verdict, TRIAL_SKIPPED,
                        "a call would take about %s, going by %s: raise %s to try it",
                        text_duration(predicted_s * 1e6).text, problem_label(&task.problem).text,
                        predicted_s > task.timeout_s ? "timeout_s and budget_s" : "budget_s");
            verdict->slow_call_s = predicted_s;
            return;
        }
    }
    verdict_pass(verdict);
}

bool trial_sample(const struct trial_context *context, const struct candidate *candidate,
                  const struct batch *batch, const struct deadline *deadline, struct sample *sample,
                  struct verdict *verdict, struct error *error)
{
    double duration_s = batch_duration_s(batch);
    *sample = (struct sample){.time_us = INFINITY, .disturbed = true};
    for (int take = 0; take <= MAX_RETAKES && sample->disturbed; take++) {
        if (take > 0 &&
            (take * duration_s > retaking_s || time_left_s(context, deadline) < 4 * duration_s))
            break;
        struct sample taken;
        if (!context->runner.sample(context->runner.self, &context->task, candidate, batch,
                                    deadline, &taken, verdict, error))
            return false;
        if (verdict->status != TRIAL_OK)
            break;
        if (!taken.disturbed || taken.time_us < sample->time_us)
            *sample = taken;
    }
    return true;
}

bool trial_run(const struct trial_context *context, const struct candidate *candidate,
               struct trial_terms terms, const struct deadline *deadline, struct timing *timing,
               struct verdict *verdict, struct error *error)
{
    double started_s = clock_now_s(context->clock);
    struct sample sample;
    if (!context->runner.check(context->runner.self, &context->task, candidate, deadline, &sample,
                               verdict, error))
        return false;
    if (verdict->status != TRIAL_OK)
        return true;
    timing->check_s = clock_now_s(context->clock) - started_s;

    struct stopping_rule rule = {context->sampling, terms.leader_us};
    struct batch batch =
        batch_for(&context->sampling, sample.time_us, context->task.conditions.cold);
    double times_us[MAX_SAMPLES] = {sample.time_us}, timed_s = 0;
    size_t count = 0;
    if (batch.calls == 1 && batch.warm_up_calls == 0 && !batch.cold) { /* as the check's call was */
        count = 1;
        timed_s = sample.time_us * 1e-6;
    }
    while (!stopping_rule_is_met(&rule, times_us, count, timed_s)) {
        double ends_at_s = clock_now_s(context->clock) + batch_duration_s(&batch);
        if (ends_at_s > (count > 0 ? fmin(terms.enough_at_s, deadline->at_s) : deadline->at_s))
            verdict_cut(verdict, deadline);
        else if (!trial_sample(context, candidate, &batch, deadline, &sample, verdict, error))
            return false;
        if (verdict->status != TRIAL_OK)
            break;
        /* The check's one call was cold, so the first batch may have been far too short to count.
         */
        struct batch next = batch_for(&context->sampling, sample.time_us, batch.cold);
        if (count > 0 || next.calls <= 2 * batch.calls) {
            times_us[count++] = sample.time_us;
            timed_s += sample.time_us * 1e-6 * (double)batch.calls;
        }
        batch = next;
    }
    if (verdict->status == TRIAL_SKIPPED && count > 0)
        verdict_pass(verdict);
    timing->time_us =
        estimate_widened(estimate_median(times_us, count ? count : 1), sample.tick_us);
    return true;
}
