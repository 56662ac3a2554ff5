#include "tuner/tuning/tuning_state.h"

#include <math.h>
#include <stdlib.h>

#include "tuner/search/strategy.h"

/* A budget of this many calls holds the checks, and allows for a prediction that was too low. */
static const double calls_in_ample_budget = 16;
/* When every call is too long, faster configs are sought for this share of the budget, or for this
 * many seconds if that is less. One that takes under `marked_gain` of the time starts that anew. */
static const double patience_share = 0.05, most_patience_s = 3, marked_gain = 0.7;

void logbook_begin_turn(struct logbook *logbook)
{
    logbook->turn_at_s = clock_now_s(logbook->plan->rig.clock);
}

void logbook_excuse(struct logbook *logbook, double time_s)
{
    logbook->turn_at_s += time_s;
}

double logbook_spent_s(const struct logbook *logbook)
{
    return logbook->spent_s + clock_now_s(logbook->plan->rig.clock) - logbook->turn_at_s;
}

void logbook_end_turn(struct logbook *logbook)
{
    logbook->spent_s = logbook_spent_s(logbook);
}

struct deadline logbook_deadline(const struct logbook *logbook, double share)
{
    return (struct deadline){logbook->turn_at_s + share * logbook->plan->budget_s -
                                 logbook->spent_s,
                             logbook->plan->cancel};
}

double logbook_leader_us(const struct logbook *logbook)
{
    double leader_us = INFINITY;
    for (size_t i = 0; i < logbook->lane_count; i++)
        leader_us = fmin(leader_us, logbook->lanes[i].best_us);
    return leader_us;
}

bool logbook_locate(const struct logbook *logbook, const struct candidate *candidate,
                    struct proposal *proposal)
{
    for (proposal->entry = 0; proposal->entry < logbook->lane_count; proposal->entry++) {
        const struct kernel_space *space = logbook->lanes[proposal->entry].space;
        if (space->kernel == candidate->kernel &&
            kernel_space_find(space, &candidate->config, &proposal->point))
            return true;
    }
    return false;
}

void logbook_candidate(const struct logbook *logbook, const struct proposal *proposal,
                       struct candidate *candidate)
{
    kernel_space_candidate(logbook->lanes[proposal->entry].space, &proposal->point, candidate);
}

struct attempt *logbook_attempt(const struct logbook *logbook, const struct proposal *proposal)
{
    for (size_t i = 0; i < logbook->attempt_count; i++)
        if (logbook->attempts[i].proposal.entry == proposal->entry &&
            point_equal(&logbook->attempts[i].proposal.point, &proposal->point))
            return &logbook->attempts[i];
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

bool logbook_count(struct logbook *logbook, enum trial_status status, const char *message,
                   struct error *error)
{
    logbook->counts[status]++;
    struct cause *cause = logbook->causes[status], *end = cause + MAX_CAUSES;
    while (cause < end && cause->count && !differ_only_in_numbers(cause->first_message, message))
        cause++;
    if (cause == end)
        return true;
    if (!cause->count && !(cause->first_message = arena_text(&logbook->arena, message, error)))
        return false;
    cause->count++;
    return true;
}

bool logbook_add(struct logbook *logbook, const struct attempt *attempt, struct error *error)
{
    struct attempt *grown =
        array_grow(logbook->attempts, logbook->attempt_count, sizeof *grown, error);
    if (!grown)
        return false;
    logbook->attempts = grown;
    grown[logbook->attempt_count++] = *attempt;
    struct lane *lane = &logbook->lanes[attempt->proposal.entry];
    if (attempt->status == TRIAL_OK && attempt->timing.time_us.median < lane->best_us) {
        lane->best_us = attempt->timing.time_us.median;
        lane->check_s = attempt->timing.check_s;
    }
    return true;
}

static void note_slow_call(struct logbook *logbook, const struct kernel *kernel, double call_s)
{
    struct slow_call *slow = &logbook->slow;
    if (calls_in_ample_budget * call_s <= logbook->plan->budget_s ||
        (slow->kernel && call_s >= slow->call_s))
        return;
    if (!slow->kernel || call_s < marked_gain * slow->call_s)
        slow->improved_at_s = logbook_spent_s(logbook);
    slow->kernel = kernel;
    slow->call_s = call_s;
}

bool logbook_budget_is_too_short(const struct logbook *logbook)
{
    const struct tuning_plan *plan = logbook->plan;
    if (!logbook->slow.kernel || isfinite(logbook_leader_us(logbook)) ||
        plan->strategy->lists_space)
        return false;
    for (size_t i = 0; i < logbook->lane_count; i++)
        if (!logbook_attempt(logbook, &(struct proposal){i, logbook->lanes[i].space->untuned}))
            return false;
    return logbook_spent_s(logbook) - logbook->slow.improved_at_s >
           fmin(patience_share * plan->budget_s, most_patience_s);
}

bool logbook_record(struct logbook *logbook, const struct candidate *candidate,
                    const struct verdict *verdict, double time_us, const struct readings *readings,
                    struct error *error)
{
    struct trial trial = {candidate,
                          verdict->status,
                          verdict->status == TRIAL_OK ? time_us : (double)NAN,
                          verdict->message,
                          logbook_spent_s(logbook),
                          readings};
    if (verdict->status == TRIAL_SKIPPED)
        note_slow_call(logbook, candidate->kernel, verdict->slow_call_s);
    return logbook_count(logbook, verdict->status, verdict->message, error) &&
           logbook->plan->record(logbook->plan->context, &trial, error);
}

bool logbook_overturn(struct logbook *logbook, struct attempt *attempt,
                      const struct verdict *verdict, struct error *error)
{
    struct candidate candidate;
    logbook_candidate(logbook, &attempt->proposal, &candidate);
    logbook->counts[attempt->status]--;
    attempt->status = verdict->status;
    return logbook_record(logbook, &candidate, verdict, NAN, NULL, error);
}

/* Rounds up to two significant digits. */
static double rounded_up(double number)
{
    double unit = pow(10, floor(log10(number)) - 1);
    return ceil(number / unit) * unit;
}

static void append_advice(const struct logbook *logbook, char *text, size_t size)
{
    double call_s = logbook->slow.call_s;
    text_append(text, size,
                "a call would take about %s with %s, the fastest that was tried, and the budget of "
                "%g s cannot hold the calls that checking and timing need: set budget_s to %g",
                text_duration(call_s * 1e6).text, logbook->slow.kernel->name,
                logbook->plan->budget_s, rounded_up(calls_in_ample_budget * call_s));
    if (2 * call_s > logbook->plan->rig.task.timeout_s)
        text_append(text, size, " and timeout_s to %g", rounded_up(4 * call_s));
}

const char *logbook_explain_no_winner(struct logbook *logbook, struct error *error)
{
    size_t total = 0;
    enum trial_status commonest = TRIAL_WRONG;
    for (enum trial_status status = TRIAL_WRONG; status < TRIAL_STATUS_COUNT; status++) {
        total += logbook->counts[status];
        if (logbook->counts[status] > logbook->counts[commonest])
            commonest = status;
    }
    if (logbook->counts[TRIAL_OK] > 0)
        return "no time was left to check a winner on other shapes: raise budget_s";
    if (total == 0)
        return "no candidate was tried before the job ended";
    const struct cause *causes = logbook->causes[commonest], *cause = causes;
    for (size_t i = 1; i < MAX_CAUSES; i++)
        if (causes[i].count > cause->count)
            cause = &causes[i];
    char failures[1200] = "", text[1600];
    if (commonest != TRIAL_SKIPPED || !logbook->slow.kernel)
        text_format(failures, sizeof failures, "; %zu of %zu ended as %s, %zu of them with: %s",
                    logbook->counts[commonest], total, trial_status_names[commonest], cause->count,
                    cause->first_message);
    text_format(text, sizeof text, "no candidate passed%s%s", failures,
                logbook->slow.kernel ? "; " : "");
    if (logbook->slow.kernel)
        append_advice(logbook, text, sizeof text);
    return arena_text(&logbook->arena, text, error);
}

void logbook_free(struct logbook *logbook)
{
    free(logbook->attempts);
    arena_free(&logbook->arena);
}
