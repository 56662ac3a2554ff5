#include "tuner/tuning/logbook.h"

#include <math.h>
#include <stdlib.h>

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
    char text[1200];
    text_format(text, sizeof text,
                "no candidate passed; %zu of %zu ended as %s, %zu of them with: %s",
                logbook->counts[commonest], total, trial_status_names[commonest], cause->count,
                cause->first_message);
    return arena_text(&logbook->arena, text, error);
}

void logbook_free(struct logbook *logbook)
{
    free(logbook->attempts);
    arena_free(&logbook->arena);
}
