/* The first stage of a play-off: which candidates become finalists, the checks that they must pass
 * first, and which of them there is time to enter in the rounds. */
#include <math.h>
#include <stdlib.h>

#include "tuner/measure/stopping.h"
#include "tuner/playoff/finalist_checks.h"
#include "tuner/playoff/playoff_state.h"
#include "tuner/search/strategy.h"

enum {
    FIRST_LEADERS = 4,     /* The fastest few trials are entered before each thread count's best. */
    MAX_LEADERS = 10,      /* More entrants would only leave each with fewer rounds. */
    MAX_THREAD_COUNTS = 4, /* of each subspace */
    MAX_FAILED = 64,       /* After this many finalists have failed, no more are checked. */
};

/* A candidate is entered only if every entrant can then still have this many rounds. The less the
 * result needs the candidate, the higher the number. */
enum {
    ROUNDS_FOR_FIRST = 1,    /* the first entrant, or an incumbent that has been checked already */
    ROUNDS_FOR_NEEDED = 2,   /* an incumbent, or the best of a subspace */
    ROUNDS_FOR_DEFAULT = 3,  /* a default config, which only gives the speed-up */
    ROUNDS_FOR_SPARED = 6,   /* a leader of a sparing search, whose rank rests on one sample */
    ROUNDS_FOR_LAGGARD = 10, /* the best of a subspace that is far behind */
    ROUNDS_FOR_EXTRA = 20,   /* any other */
};

/* Trials that are this far behind the leader cannot be the winner, even on a noisy machine. */
static const double contending_margin = 1.25;
/* A trial's time is rough. One that is this far behind is sure to retire after a few rounds. */
static const double laggard_margin = 1.5 * FAR_BEHIND;
/* An incumbent that is this far from all of this job's times needs no play-off to be ranked. */
static const double distant_margin = 2;
/* A busy machine may have made a stored time this many times too long. */
static const double worst_stored_slowdown = 10;
/* A time-out is ample for an incumbent if it has this many seconds and this many of its calls. */
static const double ample_timeout_s = 1, ample_timeout_calls = 10;
/* A kernel that has failed gets no more tries once failures cost this share of the time left. */
static const double most_wasted_share = 0.5;

static double time_left_s(const struct playoff *playoff)
{
    return playoff->aim_at_s - playoff->laggards_s - playoff_now_s(playoff);
}

static double sample_cost_s(const struct playoff *playoff, double call_us)
{
    struct batch batch = trial_batch(playoff->context, call_us);
    return batch_duration_s(&batch);
}

static bool is_laggard(const struct playoff *playoff, double call_us)
{
    return playoff->entrant_count > 0 &&
           call_us > laggard_margin * tuning_leader_us(playoff->tuning);
}

/* Whether there is time for `extra_s`, and then for that many rounds with one more entrant. A
 * laggard needs only a few rounds itself, but must not take them from the others. */
static bool can_afford(const struct playoff *playoff, double call_us, double extra_s, double rounds)
{
    double own_rounds = is_laggard(playoff, call_us) ? fmin(rounds, A_FEW_ROUNDS) : rounds;
    return extra_s + rounds * playoff->round_s + own_rounds * sample_cost_s(playoff, call_us) <
           time_left_s(playoff);
}

/* Whether this status costs an incumbent its place. A time-out does only if the request's own limit
 * was ample. A fresh winner has been built before, so a compile error is the compiler's fault. */
static bool evicts(const struct playoff *playoff, const struct incumbent *incumbent,
                   enum trial_status status)
{
    if (status == TRIAL_TIMEOUT)
        return playoff->context->task.timeout_s >=
               ample_timeout_s +
                   ample_timeout_calls * 1e-6 * trial_call_us(playoff->context, incumbent->time_us);
    if (status == TRIAL_COMPILE_ERROR)
        return incumbent->stale != NULL;
    return status == TRIAL_WRONG || status == TRIAL_CRASH || status == TRIAL_LAUNCH_ERROR;
}

struct finalist *playoff_find(const struct playoff *playoff, const struct candidate *candidate)
{
    for (size_t i = 0; i < playoff->finalist_count; i++)
        if (candidate_equal(&playoff->finalists[i].candidate, candidate))
            return &playoff->finalists[i];
    return NULL;
}

bool playoff_note_verdict(struct playoff *playoff, struct finalist *finalist,
                          const struct verdict *verdict)
{
    if (verdict->status == TRIAL_OK || verdict->status == TRIAL_SKIPPED)
        return verdict->status == TRIAL_OK;
    const struct candidate *candidate = &finalist->candidate;
    const struct task *task = &playoff->context->task;
    struct tuning *tuning = playoff->tuning;
    struct proposal proposal;
    struct attempt *attempt =
        tuning_locate(tuning, candidate, &proposal) ? tuning_attempt(tuning, &proposal) : NULL;
    finalist->failed = true;
    playoff->failed_count++;
    if (attempt)
        playoff->faulted |= !tuning_overturn(tuning, attempt, verdict, playoff->error);
    else if (task->failures)
        playoff->faulted |= !task->failures->note(task->failures->self, &task->problem, candidate,
                                                  verdict, playoff->error);
    for (size_t i = 0; i < playoff->incumbent_count; i++)
        if (candidate_equal(&playoff->incumbents[i].candidate, candidate))
            playoff->evicted[i] |= evicts(playoff, &playoff->incumbents[i], verdict->status);
    return false;
}

/* Returns whether a new finalist passes its checks. It is built first, as its build may have left
 * the cache. An incumbent with no trial in this job gets one, as its stored time may be far from
 * today's. */
static bool passes_checks(struct playoff *playoff, struct finalist *finalist, bool has_trial)
{
    const struct trial_context *context = playoff->context;
    const struct deadline *deadline = &playoff->deadline;
    const struct failure_log *failures = context->task.failures;
    struct error *error = playoff->error;
    struct trial trial = {.candidate = finalist->candidate};
    struct verdict *verdict = &trial.verdict;
    if (deadline_cancelled(deadline))
        return has_trial;
    bool ok =
        context->runner.build(context->runner.self, &context->task, &trial, 1, deadline, error);
    if (ok && verdict->status == TRIAL_OK && !has_trial) {
        ok = trial_run(context, &trial, INFINITY, 0, deadline, error);
        if (ok && verdict->status == TRIAL_OK) {
            finalist->time_us = trial.time_us;
            finalist->trial_us = trial.time_us.median;
            finalist->check_s = trial.check_s;
        }
    }
    if (ok && verdict->status == TRIAL_OK)
        ok = finalist_check_edge_cases(context, &trial.candidate, finalist->trial_us, deadline,
                                       verdict, error);
    if (ok && verdict->status == TRIAL_OK && failures)
        ok = failures->review(failures->self, &trial.candidate, verdict, error);
    if (!ok) {
        playoff->faulted = true;
        return false;
    }
    playoff->out_of_time =
        verdict->status == TRIAL_SKIPPED && deadline_passed(deadline, playoff_now_s(playoff));
    return playoff_note_verdict(playoff, finalist, verdict);
}

static void enter(struct playoff *playoff, struct finalist *finalist, size_t group)
{
    if (is_laggard(playoff, finalist->trial_us))
        playoff->laggards_s += A_FEW_ROUNDS * sample_cost_s(playoff, finalist->trial_us);
    else
        playoff->round_s += sample_cost_s(playoff, finalist->trial_us);
    playoff->entrants[playoff->entrant_count++] = finalist;
    finalist->entered = true;
    finalist->group = group;
}

/* Makes a candidate a finalist, and returns NULL unless it passes its checks. `attempt` has its
 * figures, which are only assumed unless its status is ok. Its proposal is read if `eligible`. */
static struct finalist *admit(struct playoff *playoff, const struct candidate *candidate,
                              const struct attempt *attempt, bool eligible)
{
    struct finalist *finalist = playoff_find(playoff, candidate);
    if (finalist)
        return finalist->failed ? NULL : finalist;
    if (playoff->faulted || playoff->out_of_time || playoff->failed_count >= MAX_FAILED)
        return NULL;
    finalist = &playoff->finalists[playoff->finalist_count++];
    *finalist = (struct finalist){.candidate = *candidate,
                                  .time_us = attempt->time_us,
                                  .trial_us = attempt->time_us.median,
                                  .check_s = attempt->check_s,
                                  .eligible = eligible};
    if (eligible) {
        finalist->subspace = attempt->proposal.subspace;
        const struct kernel_space *space =
            playoff->tuning->subspaces.items[finalist->subspace].space;
        finalist->is_default =
            space->is_default && point_equal(&space->default_point, &attempt->proposal.point);
    }
    double started_s = playoff_now_s(playoff);
    if (passes_checks(playoff, finalist, attempt->status == TRIAL_OK))
        return finalist;
    playoff->wasted_s += playoff_now_s(playoff) - started_s;
    playoff->finalist_count -= !finalist->failed; /* There was no time to check it. */
    return NULL;
}

/* A kernel that hangs on odd shapes must not take the time of those that do not. */
static bool is_given_up(const struct playoff *playoff, const struct kernel *kernel)
{
    bool has_failed = false;
    for (size_t i = 0; i < playoff->finalist_count; i++)
        has_failed |=
            playoff->finalists[i].failed && playoff->finalists[i].candidate.kernel == kernel;
    return has_failed && playoff->entrant_count > 0 &&
           playoff->wasted_s > most_wasted_share * time_left_s(playoff);
}

/* Admits and enters an attempt, if `rounds` rounds can then still be had. One that `is_reported`
 * becomes a finalist even if it cannot be entered. */
static struct finalist *admit_attempt(struct playoff *playoff, const struct attempt *attempt,
                                      double rounds, bool is_reported)
{
    bool affordable = can_afford(playoff, attempt->time_us.median, 0, rounds);
    if (attempt->status != TRIAL_OK || !(affordable || is_reported))
        return NULL;
    struct candidate candidate = tuning_candidate(playoff->tuning, &attempt->proposal);
    if (is_given_up(playoff, candidate.kernel))
        return NULL;
    struct finalist *finalist = admit(playoff, &candidate, attempt, true);
    if (finalist && !finalist->entered && affordable)
        enter(playoff, finalist, attempt->proposal.subspace);
    return finalist;
}

/* Finds a finalist for up to `wanted` subspaces. It works in passes, each of which gives a subspace
 * one try, with its best attempt that has not failed. */
static void admit_best_of_each_subspace(struct playoff *playoff, size_t wanted)
{
    for (size_t failures = SIZE_MAX; wanted > 0 && failures != playoff->failed_count;) {
        failures = playoff->failed_count;
        playoff->passes++;
        for (size_t i = 0; i < playoff->ranked_count && wanted > 0; i++) {
            const struct attempt *attempt = playoff->ranked[i];
            size_t *pass = &playoff->last_pass[attempt->proposal.subspace];
            if (*pass >= playoff->passes || attempt->status != TRIAL_OK)
                continue;
            double rounds = playoff->entrant_count ? ROUNDS_FOR_NEEDED : ROUNDS_FOR_FIRST;
            if (is_laggard(playoff, attempt->time_us.median))
                rounds = ROUNDS_FOR_LAGGARD;
            struct finalist *finalist = admit_attempt(playoff, attempt, rounds, true);
            *pass = finalist ? SIZE_MAX : playoff->passes;
            wanted -= finalist != NULL;
            /* The rounds end early enough for the finalist to be checked again after them. */
            if (finalist && can_afford(playoff, 0, finalist->check_s, A_FEW_ROUNDS))
                playoff->aim_at_s -= finalist->check_s;
        }
    }
}

/* A stored time may have been taken while the machine was busy. So an incumbent that only looks
 * much slower than this job's best is still timed again, if it stands to lose its place. A stale
 * one is timed also if it looks much faster, as it may no longer be. */
static bool is_in_doubt(const struct playoff *playoff, size_t index)
{
    const struct incumbent *incumbent = &playoff->incumbents[index];
    for (size_t i = 0; i < playoff->tuning->subspaces.count; i++) {
        const struct subspace *subspace = &playoff->tuning->subspaces.items[i];
        bool at_stake = index == 0 || subspace->space->kernel == incumbent->candidate.kernel;
        double ratio = incumbent->time_us / subspace->best_us;
        if (incumbent->stale && (at_stake || ratio < distant_margin))
            return true;
        if (ratio > 1 / distant_margin &&
            ratio < (at_stake ? worst_stored_slowdown : distant_margin))
            return true;
    }
    return false;
}

/* An incumbent that the request leaves out is still entered, if its place is in doubt. */
static void admit_incumbent(struct playoff *playoff, size_t index)
{
    const struct tuning *tuning = playoff->tuning;
    const struct incumbent *incumbent = &playoff->incumbents[index];
    const struct candidate *candidate = &incumbent->candidate;
    if (!candidate->kernel)
        return;
    if (!candidate_is_legal(candidate, &playoff->context->task.problem, &playoff->context->facts)) {
        playoff->evicted[index] = true;
        return;
    }
    struct attempt assumed = {.status = TRIAL_SKIPPED,
                              .time_us = estimate_exact(incumbent->time_us),
                              .check_s =
                                  trial_assumed_check_s(playoff->context, incumbent->time_us)};
    struct proposal *proposal = &assumed.proposal;
    bool eligible = tuning_locate(tuning, candidate, proposal);
    if (eligible && tuning->plan.strategy->defaults_only)
        eligible = point_equal(&proposal->point,
                               &tuning->subspaces.items[proposal->subspace].space->default_point);
    const struct attempt *attempt = eligible ? tuning_attempt(tuning, proposal) : NULL;
    if (!attempt || attempt->status == TRIAL_SKIPPED) {
        attempt = &assumed;
    } else if (attempt->status != TRIAL_OK) {
        playoff->evicted[index] |= evicts(playoff, incumbent, attempt->status);
        return;
    }
    bool has_trial = attempt != &assumed;
    bool affordable = can_afford(playoff, attempt->time_us.median, has_trial ? 0 : attempt->check_s,
                                 ROUNDS_FOR_NEEDED);
    if (!(eligible || is_in_doubt(playoff, index)) ||
        !(affordable || (has_trial && incumbent->stale)))
        return;
    struct finalist *finalist = admit(playoff, candidate, attempt, eligible);
    if (!finalist)
        return;
    if (!finalist->entered && can_afford(playoff, finalist->trial_us, 0, ROUNDS_FOR_FIRST))
        enter(playoff, finalist, eligible ? proposal->subspace : tuning->subspaces.count + index);
    finalist->is_incumbent = finalist->entered;
}

static void admit_default(struct playoff *playoff, size_t subspace)
{
    struct proposal proposal = tuning_default(playoff->tuning, subspace);
    const struct attempt *attempt = tuning_attempt(playoff->tuning, &proposal);
    if (attempt && playoff->tuning->subspaces.items[subspace].space->is_default)
        admit_attempt(playoff, attempt, ROUNDS_FOR_DEFAULT, false);
}

/* How well threads scale is what changes most while a search runs, so the best attempt with each
 * number of threads is entered. */
static void admit_thread_counts(struct playoff *playoff, size_t subspace)
{
    int64_t seen[MAX_THREAD_COUNTS];
    size_t count = 0;
    for (size_t i = 0; i < playoff->ranked_count && count < MAX_THREAD_COUNTS; i++) {
        const struct attempt *attempt = playoff->ranked[i];
        if (attempt->proposal.subspace != subspace)
            continue;
        struct candidate candidate = tuning_candidate(playoff->tuning, &attempt->proposal);
        seen[count] = candidate_threads(&candidate, 0);
        size_t first = 0;
        while (seen[first] != seen[count])
            first++;
        if (first == count && admit_attempt(playoff, attempt, ROUNDS_FOR_EXTRA, false))
            count++;
    }
}

static void admit_leaders(struct playoff *playoff, size_t most)
{
    double within_us = INFINITY;
    double rounds = playoff->context->sampling.is_sparing ? ROUNDS_FOR_SPARED : ROUNDS_FOR_EXTRA;
    for (size_t i = 0, leaders = 0; i < playoff->ranked_count && leaders < most; i++) {
        const struct attempt *attempt = playoff->ranked[i];
        if (attempt->proposal.time_us < within_us &&
            admit_attempt(playoff, attempt, rounds, false) && leaders++ == 0)
            within_us = attempt->proposal.time_us * contending_margin;
    }
}

static int by_score(const void *a, const void *b)
{
    double x = (*(struct attempt *const *)a)->proposal.time_us;
    double y = (*(struct attempt *const *)b)->proposal.time_us;
    return (x > y) - (x < y);
}

bool playoff_select_entrants(struct playoff *playoff)
{
    struct tuning *tuning = playoff->tuning;
    struct arena *arena = &tuning->arena;
    struct error *error = playoff->error;
    size_t subspaces = tuning->subspaces.count;
    /* Each subspace may bring its best, its default and its thread counts. */
    size_t room =
        subspaces * (2 + MAX_THREAD_COUNTS) + playoff->incumbent_count + MAX_LEADERS + MAX_FAILED;
    playoff->finalists = arena_array(arena, room, sizeof(struct finalist), error);
    playoff->entrants = arena_array(arena, room, sizeof(struct finalist *), error);
    playoff->evicted = arena_array(arena, playoff->incumbent_count, sizeof(bool), error);
    playoff->ranked = arena_array(arena, tuning->attempt_count, sizeof(struct attempt *), error);
    playoff->last_pass = arena_array(arena, subspaces, sizeof(size_t), error);
    if (!playoff->finalists || !playoff->entrants || !playoff->evicted || !playoff->ranked ||
        !playoff->last_pass)
        return false;
    for (size_t i = 0; i < tuning->attempt_count; i++)
        if (tuning->attempts[i].status == TRIAL_OK)
            playoff->ranked[playoff->ranked_count++] = &tuning->attempts[i];
    qsort(playoff->ranked, playoff->ranked_count, sizeof(struct attempt *), by_score);

    admit_best_of_each_subspace(playoff, 1);
    for (size_t i = 0; i < playoff->incumbent_count; i++)
        admit_incumbent(playoff, i);
    admit_best_of_each_subspace(playoff, subspaces);
    for (size_t i = 0; i < subspaces; i++)
        admit_default(playoff, i);
    admit_leaders(playoff, FIRST_LEADERS);
    for (size_t i = 0; i < subspaces; i++)
        admit_thread_counts(playoff, i);
    admit_leaders(playoff, MAX_LEADERS);
    return !playoff->faulted;
}
