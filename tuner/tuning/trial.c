#include "tuner/tuning/trial.h"

#include <math.h>

#include "tuner/measure/stopping.h"

enum {
    MAX_RETAKES = 3,      /* A sample that is disturbed this often shows a load that lasts. */
    CALLS_IN_A_TRIAL = 4, /* A trial's check and first sample make about this many long calls. */
    MAX_HALVINGS = 64,    /* No shape's effort is further than this from a small one's. */
};

/* A shape with this many flops or bytes takes a poor kernel about a tenth of a second. */
static const double small_effort = 0x1p26;
/* A call this long is mostly work, not overhead, so it can be scaled up. */
static const double scalable_call_us = 20000;
/* The retakes of one sample may take this long. A longer sample is seldom luckier the next time,
 * and would cost whole trials. */
static const double retaking_s = 0.05;
/* A sample is taken again only if there is time for this many, so that others can follow it. */
static const double retaking_slack = 4;
/* The first batch is sized from the check's one call, which was cold. It does not count if it
 * should have had over this many times its calls. */
static const int64_t most_batch_growth = 2;

double trial_call_us(const struct trial_context *context, double time_us)
{
    return context->runner.call_us ? context->runner.call_us(context->runner.self) : time_us;
}

struct batch trial_batch(const struct trial_context *context, double time_us)
{
    return batch_for(&context->sampling, trial_call_us(context, time_us),
                     context->task.conditions.cold);
}

double trial_assumed_check_s(const struct trial_context *context, double time_us)
{
    return CALLS_IN_A_TRIAL * trial_call_us(context, time_us) * 1e-6;
}

static double time_left_s(const struct trial_context *context, const struct deadline *deadline)
{
    return deadline->at_s - clock_now_s(context->clock);
}

void trial_predict_time(const struct trial_context *context, struct trial *trial,
                        const struct deadline *deadline)
{
    const struct candidate *candidate = &trial->candidate;
    struct verdict *verdict = &trial->verdict;
    double effort = problem_effort(&context->task.problem);
    struct problem shapes[MAX_HALVINGS] = {context->task.problem};
    size_t halvings = 0;
    for (; halvings + 1 < MAX_HALVINGS && problem_effort(&shapes[halvings]) > small_effort;
         halvings++) {
        shapes[halvings + 1] = shapes[halvings];
        problem_halve(&shapes[halvings + 1]);
    }
    struct task task = context->task;
    task.aside = true;
    for (; halvings > 0 && !candidate->kernel->specialize; halvings--) {
        struct sample call = {0};
        struct error ignored; /* The trial itself reports a fault that lasts. */
        task.problem = shapes[halvings];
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
        if (predicted_s * WORST_SHAPE_SLOWDOWN < allowed_s)
            break;
        if (predicted_s > allowed_s && (call.time_us > scalable_call_us || halvings == 1)) {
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
        if (take > 0 && (take * duration_s > retaking_s ||
                         time_left_s(context, deadline) < retaking_slack * duration_s))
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

bool trial_run(const struct trial_context *context, struct trial *trial, double leader_us,
               double enough_at_s, const struct deadline *deadline, struct error *error)
{
    const struct candidate *candidate = &trial->candidate;
    struct verdict *verdict = &trial->verdict;
    double started_s = clock_now_s(context->clock);
    struct sample sample;
    if (!context->runner.check(context->runner.self, &context->task, candidate, deadline, &sample,
                               verdict, error))
        return false;
    if (verdict->status != TRIAL_OK)
        return true;
    trial->check_s = clock_now_s(context->clock) - started_s;

    struct stopping_rule rule = {context->sampling, leader_us};
    struct batch batch = trial_batch(context, sample.time_us);
    double times_us[MAX_SAMPLES] = {sample.time_us}, timed_s = 0;
    size_t count = 0;
    /* If a batch is one plain call, the check's call is as good as a sample. */
    if (batch.calls == 1 && batch.warm_up_calls == 0 && !batch.cold) {
        count = 1;
        timed_s = batch.expected_us * 1e-6;
    }
    while (!stopping_rule_is_met(&rule, times_us, count, timed_s)) {
        double ends_at_s = clock_now_s(context->clock) + batch_duration_s(&batch);
        if (ends_at_s > (count > 0 ? fmin(enough_at_s, deadline->at_s) : deadline->at_s))
            verdict_cut(verdict, deadline);
        else if (!trial_sample(context, candidate, &batch, deadline, &sample, verdict, error))
            return false;
        if (verdict->status != TRIAL_OK)
            break;
        struct batch next = trial_batch(context, sample.time_us);
        if (count > 0 || next.calls <= most_batch_growth * batch.calls) {
            times_us[count++] = sample.time_us;
            timed_s += next.expected_us * 1e-6 * (double)batch.calls;
        }
        batch = next;
    }
    if (verdict->status == TRIAL_SKIPPED && count > 0)
        verdict_pass(verdict);
    trial->time_us = estimate_widened(estimate_median(times_us, count ? count : 1), sample.tick_us);
    return true;
}
