#include "tuner/tuning/tuning_state.h"

#include <math.h>
#include <stdlib.h>

#include "tuner/search/strategy.h"

/* A budget of this many calls holds the checks, and allows for a prediction that was too low. */
static const double calls_in_ample_budget = 16;
/* When every call is too long, faster configs are sought for this share of the budget, or for this
 * many seconds if that is less. One that takes under `marked_gain` of the time starts that anew. */
static const double patience_share = 0.05, most_patience_s = 3, marked_gain = 0.7;

void tuning_state_begin_turn(struct tuning_state *tuning_state)
{
    tuning_state->turn_at_s = clock_now_s(tuning_state->plan->context.clock);
}

void tuning_state_excuse(struct tuning_state *tuning_state, double time_s)
{
    tuning_state->turn_at_s += time_s;
}

double tuning_state_spent_s(const struct tuning_state *tuning_state)
{
    return tuning_state->spent_s + clock_now_s(tuning_state->plan->context.clock) -
           tuning_state->turn_at_s;
}

void tuning_state_end_turn(struct tuning_state *tuning_state)
{
    tuning_state->spent_s = tuning_state_spent_s(tuning_state);
}

struct deadline tuning_state_deadline(const struct tuning_state *tuning_state, double share)
{
    return (struct deadline){tuning_state->turn_at_s + share * tuning_state->plan->budget_s -
                                 tuning_state->spent_s,
                             tuning_state->plan->cancel};
}

double tuning_state_leader_us(const struct tuning_state *tuning_state)
{
    double leader_us = INFINITY;
    for (size_t i = 0; i < tuning_state->subspace_count; i++)
        leader_us = fmin(leader_us, tuning_state->subspaces[i].best_us);
    return leader_us;
}

bool tuning_state_locate(const struct tuning_state *tuning_state, const struct candidate *candidate,
                         struct proposal *proposal)
{
    for (proposal->entry = 0; proposal->entry < tuning_state->subspace_count; proposal->entry++) {
        const struct kernel_space *space = tuning_state->subspaces[proposal->entry].space;
        if (space->kernel == candidate->kernel &&
            kernel_space_find(space, &candidate->config, &proposal->point))
            return true;
    }
    return false;
}

void tuning_state_candidate(const struct tuning_state *tuning_state,
                            const struct proposal *proposal, struct candidate *candidate)
{
    kernel_space_candidate(tuning_state->subspaces[proposal->entry].space, &proposal->point,
                           candidate);
}

struct attempt *tuning_state_attempt(const struct tuning_state *tuning_state,
                                     const struct proposal *proposal)
{
    for (size_t i = 0; i < tuning_state->attempt_count; i++)
        if (tuning_state->attempts[i].proposal.entry == proposal->entry &&
            point_equal(&tuning_state->attempts[i].proposal.point, &proposal->point))
            return &tuning_state->attempts[i];
    return NULL;
}

static bool differ_only_in_numbers(const char *a, const char *b)
{
    static const char numerals[] = "0123456789.+-";
    for (;; a++, b++) {
        a += strspn(a, numerals);
        b += strspn(b, numerals);
        if (!*a || *a != *b)
            return *a == *b;
    }
}

bool tuning_state_count(struct tuning_state *tuning_state, enum trial_status status,
                        const char *message, struct error *error)
{
    tuning_state->counts[status]++;
    struct cause *cause = tuning_state->causes[status], *end = cause + MAX_CAUSES;
    while (cause < end && cause->count && !differ_only_in_numbers(cause->first_message, message))
        cause++;
    if (cause == end)
        return true;
    if (!cause->count && !(cause->first_message = arena_text(&tuning_state->arena, message, error)))
        return false;
    cause->count++;
    return true;
}

bool tuning_state_add(struct tuning_state *tuning_state, const struct attempt *attempt,
                      struct error *error)
{
    struct attempt *grown =
        array_grow(tuning_state->attempts, tuning_state->attempt_count, sizeof *grown, error);
    if (!grown)
        return false;
    tuning_state->attempts = grown;
    grown[tuning_state->attempt_count++] = *attempt;
    struct subspace *subspace = &tuning_state->subspaces[attempt->proposal.entry];
    if (attempt->status == TRIAL_OK && attempt->timing.time_us.median < subspace->best_us) {
        subspace->best_us = attempt->timing.time_us.median;
        subspace->check_s = attempt->timing.check_s;
    }
    return true;
}

static void note_slow_call(struct tuning_state *tuning_state, const struct kernel *kernel,
                           double call_s)
{
    struct slow_call *slow = &tuning_state->slow;
    if (calls_in_ample_budget * call_s <= tuning_state->plan->budget_s ||
        (slow->kernel && call_s >= slow->call_s))
        return;
    if (!slow->kernel || call_s < marked_gain * slow->call_s)
        slow->improved_at_s = tuning_state_spent_s(tuning_state);
    slow->kernel = kernel;
    slow->call_s = call_s;
}

bool tuning_state_budget_is_too_short(const struct tuning_state *tuning_state)
{
    const struct tuning_plan *plan = tuning_state->plan;
    if (!tuning_state->slow.kernel || isfinite(tuning_state_leader_us(tuning_state)) ||
        plan->strategy->lists_space)
        return false;
    for (size_t i = 0; i < tuning_state->subspace_count; i++)
        if (!tuning_state_attempt(
                tuning_state,
                &(struct proposal){i, tuning_state->subspaces[i].space->default_point}))
            return false;
    return tuning_state_spent_s(tuning_state) - tuning_state->slow.improved_at_s >
           fmin(patience_share * plan->budget_s, most_patience_s);
}

bool tuning_state_record(struct tuning_state *tuning_state, const struct candidate *candidate,
                         const struct verdict *verdict, double time_us,
                         const struct readings *readings, struct error *error)
{
    struct trial trial = {candidate,
                          verdict->status,
                          verdict->status == TRIAL_OK ? time_us : (double)NAN,
                          verdict->message,
                          tuning_state_spent_s(tuning_state),
                          readings};
    if (verdict->status == TRIAL_SKIPPED)
        note_slow_call(tuning_state, candidate->kernel, verdict->slow_call_s);
    return tuning_state_count(tuning_state, verdict->status, verdict->message, error) &&
           tuning_state->plan->record(tuning_state->plan->record_context, &trial, error);
}

bool tuning_state_overturn(struct tuning_state *tuning_state, struct attempt *attempt,
                           const struct verdict *verdict, struct error *error)
{
    struct candidate candidate;
    tuning_state_candidate(tuning_state, &attempt->proposal, &candidate);
    tuning_state->counts[attempt->status]--;
    attempt->status = verdict->status;
    return tuning_state_record(tuning_state, &candidate, verdict, NAN, NULL, error);
}

/* Rounds up to two significant digits. */
static double rounded_up(double number)
{
    double unit = pow(10, floor(log10(number)) - 1);
    return ceil(number / unit) * unit;
}

static void append_advice(const struct tuning_state *tuning_state, char *text, size_t size)
{
    double call_s = tuning_state->slow.call_s;
    text_append(text, size,
                "a call would take about %s with %s, the fastest that was tried, and the budget of "
                "%g s cannot hold the calls that checking and timing need: set budget_s to %g",
                text_duration(call_s * 1e6).text, tuning_state->slow.kernel->name,
                tuning_state->plan->budget_s, rounded_up(calls_in_ample_budget * call_s));
    if (2 * call_s > tuning_state->plan->context.task.timeout_s)
        text_append(text, size, " and timeout_s to %g", rounded_up(4 * call_s));
}

const char *tuning_state_explain_no_winner(struct tuning_state *tuning_state, struct error *error)
{
    size_t total = 0;
    enum trial_status commonest = TRIAL_WRONG;
    for (enum trial_status status = TRIAL_WRONG; status < TRIAL_STATUS_COUNT; status++) {
        total += tuning_state->counts[status];
        if (tuning_state->counts[status] > tuning_state->counts[commonest])
            commonest = status;
    }
    if (tuning_state->counts[TRIAL_OK] > 0)
        return "no time was left to check a winner on other shapes: raise budget_s";
    if (total == 0)
        return "no candidate was tried before the job ended";
    const struct cause *causes = tuning_state->causes[commonest], *cause = causes;
    for (size_t i = 1; i < MAX_CAUSES; i++)
        if (causes[i].count > cause->count)
            cause = &causes[i];
    char failures[1200] = "", text[1600];
    if (commonest != TRIAL_SKIPPED || !tuning_state->slow.kernel)
        text_format(failures, sizeof failures, "; %zu of %zu ended as %s, %zu of them with: %s",
                    tuning_state->counts[commonest], total, trial_status_names[commonest],
                    cause->count, cause->first_message);
    text_format(text, sizeof text, "no candidate passed%s%s", failures,
                tuning_state->slow.kernel ? "; " : "");
    if (tuning_state->slow.kernel)
        append_advice(tuning_state, text, sizeof text);
    return arena_text(&tuning_state->arena, text, error);
}

void tuning_state_free(struct tuning_state *tuning_state)
{
    free(tuning_state->attempts);
    arena_free(&tuning_state->arena);
}
