#include "tuner/tuning/finals.h"

#include <math.h>
#include <stdlib.h>

#include "tuner/measure/stopping.h"
#include "tuner/search/strategy.h"
#include "tuner/tuning/field.h"

enum {
    FIRST_LEADERS = 4, /* who come before the thread counts */
    MAX_LEADERS = 10,
    MAX_THREAD_COUNTS = 4, /* of each kernel */
    ROUNDS_FOR_ALL = 20,   /* nobody is entered whom the rounds could then not be had for */
    MAX_FAILED = 64,       /* finalists that fail their checks, before a kernel is given up */
};

/* Trials that are this far behind the leader cannot be the winner, even on a noisy machine. */
static const double contending_margin = 1.25;
/* A stored winner that is this far from all of this job's needs no play-off to be ranked. */
static const double distant_margin = 2;
/* Of the budget: where the play-off aims to end, and where it is cut off. */
static const double aim_share = 0.98, limit_share = 1.04;
/* What a play-off aims to take at most, unless a quarter of the budget is more. */
static const double usual_playoff_s = 5;

struct finals {
    struct logbook *logbook;
    const struct rig *rig;
    struct field field;
    struct attempt **ranked; /* the attempts that passed, fastest first */
    size_t ranked_count;
    struct entrant *entrants;
    struct finalist **entered; /* the finalist of each entrant */
    size_t entrant_count;
    size_t failed_count;
    double round_s;   /* of the entrants so far */
    double recheck_s; /* kept for after the play-off */
    double aim_at_s;
    struct deadline deadline;
    struct error *error;
    bool faulted; /* `error` is set */
};

static double time_left_s(const struct finals *finals)
{
    return finals->aim_at_s - finals->recheck_s - clock_now_s(finals->rig->clock);
}

static struct batch batch_of(const struct finals *finals, double call_us)
{
    return batch_for(&finals->rig->sampling, call_us, finals->rig->task.conditions.cold);
}

static double sample_cost_s(const struct finals *finals, double call_us)
{
    struct batch batch = batch_of(finals, call_us);
    return batch_duration_s(&batch);
}

static bool can_afford(const struct finals *finals, double call_us, double extra_s, double rounds)
{
    return extra_s + rounds * (finals->round_s + sample_cost_s(finals, call_us)) <
           time_left_s(finals);
}

/* Takes note of a verdict on a finalist. One that was only cut short says nothing against it. */
static bool has_passed(struct finals *finals, struct finalist *finalist,
                       const struct verdict *verdict)
{
    if (verdict->status == TRIAL_OK || verdict->status == TRIAL_SKIPPED)
        return verdict->status == TRIAL_OK;
    const struct candidate *candidate = &finalist->measured.candidate;
    struct proposal proposal;
    struct attempt *attempt = logbook_locate(finals->logbook, candidate, &proposal)
                                  ? logbook_attempt(finals->logbook, &proposal)
                                  : NULL;
    finalist->failed = true;
    finals->failed_count++;
    if (attempt && !logbook_overturn(finals->logbook, attempt, verdict, finals->error))
        finals->faulted = true;
    /* A time-out may be the request's own short limit, so it does not count against a winner. */
    for (size_t i = 0; i < finals->field.incumbent_count; i++)
        if (candidate_equal(&finals->field.incumbents[i].candidate, candidate))
            finals->field.dethroned[i] |=
                verdict->status == TRIAL_WRONG || verdict->status == TRIAL_CRASH;
    return false;
}

/* Its build may have left the cache since its trial, or it may have had no trial in this job. */
static bool vet(struct finals *finals, struct finalist *finalist, bool verified)
{
    const struct rig *rig = finals->rig;
    struct order order = {.candidate = finalist->measured.candidate};
    struct sample call;
    if (deadline_cancelled(&finals->deadline))
        return verified;
    if (!rig->runner.build(rig->runner.self, &rig->task, &order, 1, &finals->deadline,
                           finals->error) ||
        (order.verdict.status == TRIAL_OK && !verified &&
         !rig->runner.check(rig->runner.self, &rig->task, &order.candidate, &finals->deadline,
                            &call, &order.verdict, finals->error))) {
        finals->faulted = true;
        return false;
    }
    if (order.verdict.status == TRIAL_OK)
        trial_probe(rig, &order.candidate, finalist->trial_us, &finals->deadline, &order.verdict);
    return has_passed(finals, finalist, &order.verdict);
}

static void enter(struct finals *finals, struct finalist *finalist, size_t group)
{
    finals->entered[finals->entrant_count] = finalist;
    finalist->entrant = &finals->entrants[finals->entrant_count++];
    *finalist->entrant = (struct entrant){.group = group, .stays = finalist->is_default};
    finals->round_s += sample_cost_s(finals, finalist->trial_us);
}

/* `proposal` is NULL for a stored winner that the request does not allow. Returns NULL unless it
 * passed its checks. */
static struct finalist *admit(struct finals *finals, const struct candidate *candidate,
                              const struct proposal *proposal, struct timing timing, bool verified)
{
    struct finalist *finalist = field_find(&finals->field, candidate);
    if (finalist)
        return finalist->failed ? NULL : finalist;
    if (finals->faulted || finals->failed_count >= MAX_FAILED)
        return NULL;
    const struct kernel_space *space =
        proposal ? finals->logbook->lanes[proposal->entry].space : NULL;
    finalist = &finals->field.finalists[finals->field.count++];
    *finalist = (struct finalist){.measured = {*candidate, timing.time_us, 0},
                                  .trial_us = timing.time_us.median,
                                  .check_s = timing.check_s,
                                  .eligible = proposal != NULL,
                                  .lane = proposal ? proposal->entry : ANY_LANE,
                                  .is_default = space && space->is_default &&
                                                point_equal(&space->untuned, &proposal->point)};
    if (vet(finals, finalist, verified))
        return finalist;
    finals->field.count -= !finalist->failed; /* there was no time to check it */
    return NULL;
}

/* Enters an attempt if `rounds` rounds can then still be had. With `listed`, it is a finalist even
 * if it cannot be entered. */
static struct finalist *admit_attempt(struct finals *finals, const struct attempt *attempt,
                                      double rounds, bool listed)
{
    bool affordable = can_afford(finals, attempt->timing.time_us.median, 0, rounds);
    if (attempt->status != TRIAL_OK || !(affordable || listed))
        return NULL;
    struct candidate candidate;
    logbook_candidate(finals->logbook, &attempt->proposal, &candidate);
    struct finalist *finalist =
        admit(finals, &candidate, &attempt->proposal, attempt->timing, true);
    if (finalist && !finalist->entrant && affordable)
        enter(finals, finalist, attempt->proposal.entry);
    return finalist;
}

static void admit_best_of_each_lane(struct finals *finals, bool *has_best, size_t wanted)
{
    for (size_t i = 0; i < finals->ranked_count && wanted > 0; i++) {
        const struct attempt *attempt = finals->ranked[i];
        if (has_best[attempt->proposal.entry])
            continue;
        struct finalist *finalist =
            admit_attempt(finals, attempt, finals->entrant_count ? 2 : 1, true);
        if (!finalist)
            continue;
        has_best[attempt->proposal.entry] = true;
        wanted--;
        if (can_afford(finals, 0, finalist->check_s, 3))
            finals->recheck_s += finalist->check_s;
    }
}

static bool is_near_a_lane(const struct logbook *logbook, double time_us)
{
    for (size_t i = 0; i < logbook->lane_count; i++)
        if (fabs(log(logbook->lanes[i].best_us / time_us)) < log(distant_margin))
            return true;
    return false;
}

/* A stored winner that the request leaves out still defends its place, if that is in doubt. */
static void admit_incumbent(struct finals *finals, size_t index)
{
    const struct logbook *logbook = finals->logbook;
    const struct incumbent *incumbent = &finals->field.incumbents[index];
    struct proposal proposal;
    bool allowed = logbook_locate(logbook, &incumbent->candidate, &proposal) &&
                   (!logbook->plan->strategy->untuned_only ||
                    point_equal(&proposal.point, &logbook->lanes[proposal.entry].space->untuned));
    const struct attempt *attempt = allowed ? logbook_attempt(logbook, &proposal) : NULL;
    if (attempt && (attempt->status == TRIAL_WRONG || attempt->status == TRIAL_CRASH))
        finals->field.dethroned[index] = true;
    if (attempt && attempt->status != TRIAL_OK && attempt->status != TRIAL_SKIPPED)
        return;
    bool verified = attempt && attempt->status == TRIAL_OK;
    double time_us = incumbent->time_us;
    struct timing timing =
        verified ? attempt->timing : (struct timing){{time_us, time_us, time_us}, 4e-6 * time_us};
    if (incumbent->stale || !(allowed || is_near_a_lane(logbook, time_us)) ||
        !candidate_is_legal(&incumbent->candidate, &finals->rig->task.problem,
                            &finals->rig->facts) ||
        !can_afford(finals, timing.time_us.median, verified ? 0 : timing.check_s, 2))
        return;
    struct finalist *finalist =
        admit(finals, &incumbent->candidate, allowed ? &proposal : NULL, timing, verified);
    if (!finalist)
        return;
    if (!finalist->entrant)
        enter(finals, finalist, allowed ? proposal.entry : logbook->lane_count + index);
    finalist->entrant->stays = finalist->defends = true;
}

static void admit_default(struct finals *finals, size_t entry)
{
    const struct kernel_space *space = finals->logbook->lanes[entry].space;
    const struct attempt *attempt =
        logbook_attempt(finals->logbook, &(struct proposal){entry, space->untuned});
    if (attempt && space->is_default)
        admit_attempt(finals, attempt, 3, false);
}

/* How well threads scale is what changes most while a search runs, so each count gets a hearing. */
static void admit_thread_counts(struct finals *finals, size_t entry)
{
    int64_t seen[MAX_THREAD_COUNTS];
    size_t count = 0;
    for (size_t i = 0; i < finals->ranked_count && count < MAX_THREAD_COUNTS; i++) {
        const struct attempt *attempt = finals->ranked[i];
        if (attempt->proposal.entry != entry)
            continue;
        struct candidate candidate;
        logbook_candidate(finals->logbook, &attempt->proposal, &candidate);
        seen[count] = candidate_threads(&candidate, 0);
        size_t first = 0;
        while (seen[first] != seen[count])
            first++;
        if (first == count && admit_attempt(finals, attempt, ROUNDS_FOR_ALL, false))
            count++;
    }
}

static void admit_leaders(struct finals *finals, size_t most)
{
    double within_us = INFINITY;
    for (size_t i = 0, leaders = 0; i < finals->ranked_count && leaders < most; i++) {
        const struct attempt *attempt = finals->ranked[i];
        if (attempt->score_us < within_us &&
            admit_attempt(finals, attempt, ROUNDS_FOR_ALL, false) && leaders++ == 0)
            within_us = attempt->score_us * contending_margin;
    }
}

/* In order of need, as far as the time goes. */
static bool admit_all(struct finals *finals)
{
    struct logbook *logbook = finals->logbook;
    bool *has_best = arena_array(&logbook->arena, logbook->lane_count, sizeof(bool), finals->error);
    if (!has_best)
        return false;
    admit_best_of_each_lane(finals, has_best, 1);
    for (size_t i = 0; i < finals->field.incumbent_count; i++)
        admit_incumbent(finals, i);
    admit_best_of_each_lane(finals, has_best, logbook->lane_count);
    for (size_t i = 0; i < logbook->lane_count; i++)
        admit_default(finals, i);
    admit_leaders(finals, FIRST_LEADERS);
    for (size_t i = 0; i < logbook->lane_count; i++)
        admit_thread_counts(finals, i);
    admit_leaders(finals, MAX_LEADERS);
    return !finals->faulted;
}

static enum take take(void *context, size_t index, struct sample *sample, int64_t *calls)
{
    struct finals *finals = context;
    struct finalist *finalist = finals->entered[index];
    struct batch batch = batch_of(finals, finalist->trial_us);
    struct verdict verdict;
    *calls = batch.calls;
    finals->faulted |= !trial_sample(finals->rig, &finalist->measured.candidate, &batch,
                                     &finals->deadline, sample, &verdict, finals->error);
    if (!finals->faulted && has_passed(finals, finalist, &verdict))
        return TAKE_SAMPLED;
    return finalist->failed && !finals->faulted ? TAKE_FAILED : TAKE_STOPPED;
}

static bool play(struct finals *finals)
{
    struct rng rng = {finals->rig->task.seed};
    struct playoff playoff = {.entrants = finals->entrants,
                              .count = finals->entrant_count,
                              .sampling = finals->rig->sampling,
                              .clock = finals->rig->clock,
                              .rng = &rng,
                              .aim_at_s = finals->aim_at_s - finals->recheck_s,
                              .end_at_s = logbook_deadline(finals->logbook, 1).at_s,
                              .take = take,
                              .context = finals};
    if (!playoff_run(&playoff, &finals->logbook->arena, finals->error))
        return false;
    for (size_t i = 0; i < finals->entrant_count; i++) {
        struct measured *measured = &finals->entered[i]->measured;
        measured->samples = finals->entrants[i].rounds;
        if (measured->samples > 0)
            measured->time_us = entrant_time_us(&finals->entrants[i]);
    }
    return !finals->faulted;
}

/* A kernel may go wrong only after many calls. True if one of those reported has. */
static bool recheck_finds_failure(struct finals *finals, const struct outcome *outcome)
{
    const struct rig *rig = finals->rig;
    for (size_t i = 0; i < outcome->kernel_count && !finals->faulted; i++) {
        struct finalist *finalist = field_find(&finals->field, &outcome->kernels[i]->candidate);
        if (finalist->rechecked || finalist->measured.samples == 0 ||
            deadline_passed(&finals->deadline, clock_now_s(rig->clock) + finalist->check_s))
            continue;
        finalist->rechecked = true;
        struct verdict verdict;
        finals->faulted =
            !rig->runner.check(rig->runner.self, &rig->task, &finalist->measured.candidate,
                               &finals->deadline, &(struct sample){0}, &verdict, finals->error);
        if (!finals->faulted && !has_passed(finals, finalist, &verdict) && finalist->failed)
            return true;
    }
    return false;
}

/* A stale winner gives way to whatever this job found for its kernel, even if that is slower. */
static void dethrone_stale(struct finals *finals)
{
    struct field *field = &finals->field;
    for (size_t i = 0; i < field->incumbent_count; i++)
        for (size_t j = 0; j < field->count; j++)
            field->dethroned[i] |= field->incumbents[i].stale && !field->finalists[j].failed &&
                                   field->finalists[j].measured.candidate.kernel ==
                                       field->incumbents[i].candidate.kernel;
}

static int by_score(const void *a, const void *b)
{
    double x = (*(struct attempt *const *)a)->score_us;
    double y = (*(struct attempt *const *)b)->score_us;
    return (x > y) - (x < y);
}

static bool allocate(struct finals *finals)
{
    struct logbook *logbook = finals->logbook;
    struct arena *arena = &logbook->arena;
    struct field *field = &finals->field;
    struct error *error = finals->error;
    size_t room = logbook->lane_count * (2 + MAX_THREAD_COUNTS) + field->incumbent_count +
                  MAX_LEADERS + MAX_FAILED;
    if (!(field->finalists = arena_array(arena, room, sizeof *field->finalists, error)) ||
        !(field->dethroned = arena_array(arena, field->incumbent_count, sizeof(bool), error)) ||
        !(finals->entrants = arena_array(arena, room, sizeof *finals->entrants, error)) ||
        !(finals->entered = arena_array(arena, room, sizeof(struct finalist *), error)) ||
        !(finals->ranked =
              arena_array(arena, logbook->attempt_count, sizeof(struct attempt *), error)))
        return false;
    for (size_t i = 0; i < logbook->attempt_count; i++)
        if (logbook->attempts[i].status == TRIAL_OK)
            finals->ranked[finals->ranked_count++] = &logbook->attempts[i];
    qsort(finals->ranked, finals->ranked_count, sizeof(struct attempt *), by_score);
    return true;
}

bool finals_hold(struct logbook *logbook, const struct incumbent *incumbents, size_t count,
                 struct outcome *outcome, struct error *error)
{
    const struct tuning_plan *plan = logbook->plan;
    struct finals finals = {.logbook = logbook,
                            .rig = &plan->rig,
                            .field = {.incumbents = incumbents, .incumbent_count = count},
                            .deadline = logbook_deadline(logbook, limit_share),
                            .error = error};
    double aim_s = isfinite(plan->budget_s)
                       ? fmax(usual_playoff_s, plan->budget_s / 4)
                       : fmax(usual_playoff_s, 20e-6 * logbook_leader_us(logbook));
    finals.aim_at_s = fmin(logbook_deadline(logbook, aim_share).at_s, logbook->turn_at_s + aim_s);
    if (!allocate(&finals) || !admit_all(&finals))
        return false;
    if (!deadline_cancelled(&finals.deadline) && !play(&finals))
        return false;
    dethrone_stale(&finals);
    do {
        if (!field_rank(&finals.field, &logbook->arena, outcome, error))
            return false;
    } while (recheck_finds_failure(&finals, outcome));
    outcome->changes_winners = !deadline_cancelled(&finals.deadline);
    if (!outcome->changes_winners && outcome->best)
        outcome->noise = "the job was cancelled before its play-off was over";
    return !finals.faulted;
}
