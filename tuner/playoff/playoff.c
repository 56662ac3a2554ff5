#include "tuner/playoff/playoff.h"

#include <math.h>

#include "tuner/playoff/entry_selection.h"

/* Of the budget: where the play-off aims to end, and where it is cut off. */
static const double aim_share = 0.98, limit_share = 1.04;
/* What a play-off aims to take at most, unless a quarter of the budget is more. */
static const double usual_playoff_s = 5;
/* Even when the budget is spent, as nothing can win before it has been checked on other shapes. */
static const double least_finals_s = 0.1;
/* In a second, a call of some microseconds is made often enough to show a race of one in 50,000. */
static const double longest_confirming_s = 1, confirming_share = 0.05;
/* Stolen time comes in ticks of 10 ms, so a shorter play-off would make too much of one. */
static const double least_steal_window_s = 0.1;

static enum take take(void *context, size_t index, struct sample *sample, int64_t *calls)
{
    struct finals *finals = context;
    struct finalist *finalist = finals->entered[index];
    struct batch batch = entry_selection_batch(finals, finalist->trial_us);
    struct verdict verdict;
    *calls = batch.calls;
    finals->faulted |= !trial_sample(finals->context, &finalist->measured.candidate, &batch,
                                     &finals->deadline, sample, &verdict, finals->error);
    if (!finals->faulted && entry_selection_has_passed(finals, finalist, &verdict))
        return TAKE_SAMPLED;
    return finalist->failed && !finals->faulted ? TAKE_FAILED : TAKE_STOPPED;
}

static double stolen_s(const struct runner *runner)
{
    return runner->stolen_s ? runner->stolen_s(runner->self) : 0;
}

static bool play(struct finals *finals)
{
    struct rng rng = {finals->context->task.seed};
    struct playoff playoff = {.entrants = finals->entrants,
                              .count = finals->entrant_count,
                              .sampling = finals->context->sampling,
                              .clock = finals->context->clock,
                              .rng = &rng,
                              .aim_at_s = finals->aim_at_s - finals->recheck_s,
                              .end_at_s = tuning_state_deadline(finals->tuning_state, 1).at_s,
                              .take = take,
                              .context = finals};
    double began_s = clock_now_s(playoff.clock),
           stolen_before_s = stolen_s(&finals->context->runner);
    if (!playoff_run(&playoff, &finals->tuning_state->arena, finals->error))
        return false;
    finals->field.stolen_share = (stolen_s(&finals->context->runner) - stolen_before_s) /
                                 fmax(clock_now_s(playoff.clock) - began_s, least_steal_window_s);
    for (size_t i = 0; i < finals->entrant_count; i++) {
        struct measured *measured = &finals->entered[i]->measured;
        measured->samples = finals->entrants[i].rounds;
        if (measured->samples > 0)
            measured->time_us = entrant_time_us(&finals->entrants[i]);
    }
    return !finals->faulted;
}

/* The time for a last look at one kernel's best. The winner gets more than the others. */
static double confirming_s(const struct finals *finals, bool is_winner)
{
    double left_s = finals->deadline.at_s - clock_now_s(finals->context->clock);
    double most_s =
        fmin(longest_confirming_s, confirming_share * finals->tuning_state->plan->budget_s);
    return fmin(is_winner ? most_s : most_s / 4, left_s / 2);
}

/* A kernel may go wrong only after many calls. True if one that is to be reported or stored
 * has. */
static bool recheck_finds_failure(struct finals *finals, const struct outcome *outcome)
{
    const struct trial_context *context = finals->context;
    size_t reported = outcome->kernel_count;
    for (size_t i = 0; i < reported + outcome->standing_count && !finals->faulted; i++) {
        const struct measured *measured =
            i < reported ? outcome->kernels[i] : outcome->standings[i - reported].measured;
        if (!measured)
            continue;
        struct finalist *finalist = field_find(&finals->field, &measured->candidate);
        if (finalist->rechecked || finalist->measured.samples == 0 ||
            deadline_passed(&finals->deadline, clock_now_s(context->clock) + finalist->check_s))
            continue;
        finalist->rechecked = true;
        struct verdict verdict;
        finals->faulted = !finalist_confirm(context, &finalist->measured.candidate,
                                            finalist->trial_us, confirming_s(finals, i == 0),
                                            &finals->deadline, &verdict, finals->error);
        if (!finals->faulted && !entry_selection_has_passed(finals, finalist, &verdict) &&
            finalist->failed)
            return true;
    }
    return false;
}

bool finals_hold(struct tuning_state *tuning_state, const struct incumbent *incumbents,
                 size_t count, struct outcome *outcome, struct error *error)
{
    const struct tuning_plan *plan = tuning_state->plan;
    struct finals finals = {.tuning_state = tuning_state,
                            .context = &plan->context,
                            .field = {.incumbents = incumbents, .incumbent_count = count},
                            .deadline = tuning_state_deadline(tuning_state, limit_share),
                            .error = error};
    double aim_s = isfinite(plan->budget_s)
                       ? fmax(usual_playoff_s, plan->budget_s / 4)
                       : fmax(usual_playoff_s, 20e-6 * tuning_state_leader_us(tuning_state));
    finals.aim_at_s =
        fmin(tuning_state_deadline(tuning_state, aim_share).at_s, tuning_state->turn_at_s + aim_s);
    finals.deadline.at_s = fmax(finals.deadline.at_s, tuning_state->turn_at_s + least_finals_s);
    finals.field.is_fixed_by_hand = plan->context.sampling.calls_per_sample > 0;
    if (!entry_selection_run(&finals))
        return false;
    if (!deadline_cancelled(&finals.deadline) && !play(&finals))
        return false;
    do {
        if (!field_rank(&finals.field, &tuning_state->arena, outcome, error))
            return false;
    } while (recheck_finds_failure(&finals, outcome));
    outcome->changes_winners = !deadline_cancelled(&finals.deadline);
    if (!outcome->changes_winners && outcome->best)
        outcome->noise = "the job was cancelled before its play-off was over";
    return !finals.faulted;
}
