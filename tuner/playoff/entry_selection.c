#include "tuner/playoff/entry_selection.h"

#include <math.h>
#include <stdlib.h>

#include "tuner/measure/stopping.h"
#include "tuner/search/strategy.h"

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
static const double distant_margin = 2, slowest_spell = 10;

static double time_left_s(const struct finals *finals)
{
    return finals->aim_at_s - finals->recheck_s - finals->laggards_s -
           clock_now_s(finals->context->clock);
}

struct batch entry_selection_batch(const struct finals *finals, double call_us)
{
    return batch_for(&finals->context->sampling, call_us, finals->context->task.conditions.cold);
}

static double sample_cost_s(const struct finals *finals, double call_us)
{
    struct batch batch = entry_selection_batch(finals, call_us);
    return batch_duration_s(&batch);
}

static bool is_laggard(const struct finals *finals, double call_us)
{
    return finals->entrant_count > 0 &&
           call_us > 1.5 * FAR_BEHIND * tuning_state_leader_us(finals->tuning_state);
}

/* A laggard needs only a few rounds, but must not take them from the others. */
static bool can_afford(const struct finals *finals, double call_us, double extra_s, double rounds)
{
    double own_rounds = is_laggard(finals, call_us) ? fmin(rounds, A_FEW_ROUNDS) : rounds;
    return extra_s + rounds * finals->round_s + own_rounds * sample_cost_s(finals, call_us) <
           time_left_s(finals);
}

/* Whether this status costs a stored winner its place. A time-out does only if the request's own
 * limit left it ample time. A fresh winner has been built before, so the compiler is at fault. */
static bool condemns(const struct finals *finals, size_t index, enum trial_status status)
{
    const struct incumbent *incumbent = &finals->field.incumbents[index];
    if (status == TRIAL_TIMEOUT)
        return finals->context->task.timeout_s >= 1 + 10e-6 * incumbent->time_us;
    if (status == TRIAL_COMPILE_ERROR)
        return incumbent->stale;
    return status == TRIAL_WRONG || status == TRIAL_CRASH || status == TRIAL_LAUNCH_ERROR;
}

bool entry_selection_has_passed(struct finals *finals, struct finalist *finalist,
                                const struct verdict *verdict)
{
    if (verdict->status == TRIAL_OK || verdict->status == TRIAL_SKIPPED)
        return verdict->status == TRIAL_OK;
    const struct candidate *candidate = &finalist->measured.candidate;
    struct proposal proposal;
    struct attempt *attempt = tuning_state_locate(finals->tuning_state, candidate, &proposal)
                                  ? tuning_state_attempt(finals->tuning_state, &proposal)
                                  : NULL;
    finalist->failed = true;
    finals->failed_count++;
    const struct task *task = &finals->context->task;
    if (attempt)
        finals->faulted |=
            !tuning_state_overturn(finals->tuning_state, attempt, verdict, finals->error);
    else if (task->failures)
        finals->faulted |= !task->failures->note(task->failures->self, &task->problem, candidate,
                                                 verdict, finals->error);
    for (size_t i = 0; i < finals->field.incumbent_count; i++)
        if (candidate_equal(&finals->field.incumbents[i].candidate, candidate))
            finals->field.evicted[i] |= condemns(finals, i, verdict->status);
    return false;
}

/* Gives a stored winner a trial of its own, as its stored time may be far from today's. */
static bool check_untried(struct finals *finals, struct finalist *finalist, struct verdict *verdict)
{
    struct timing timing;
    struct trial_terms one_sample = {INFINITY, 0};
    if (!trial_run(finals->context, &finalist->measured.candidate, one_sample, &finals->deadline,
                   &timing, verdict, finals->error))
        return false;
    if (verdict->status == TRIAL_OK) {
        finalist->measured.time_us = timing.time_us;
        finalist->trial_us = timing.time_us.median;
        finalist->check_s = timing.check_s;
    }
    return true;
}

/* Its build may have left the cache since its trial, or it may have had no trial in this job. */
static bool vet(struct finals *finals, struct finalist *finalist, bool verified)
{
    const struct trial_context *context = finals->context;
    struct build_request order = {.candidate = finalist->measured.candidate};
    struct verdict *verdict = &order.verdict;
    const struct failure_log *failures = context->task.failures;
    if (deadline_cancelled(&finals->deadline))
        return verified;
    bool ok = context->runner.build(context->runner.self, &context->task, &order, 1,
                                    &finals->deadline, finals->error);
    if (ok && verdict->status == TRIAL_OK && !verified)
        ok = check_untried(finals, finalist, verdict);
    if (ok && verdict->status == TRIAL_OK)
        ok = finalist_check_edge_cases(context, &order.candidate, finalist->trial_us,
                                       &finals->deadline, verdict, finals->error);
    if (ok && verdict->status == TRIAL_OK && failures)
        ok = failures->review(failures->self, &order.candidate, verdict, finals->error);
    if (!ok) {
        finals->faulted = true;
        return false;
    }
    finals->out_of_time = order.verdict.status == TRIAL_SKIPPED &&
                          deadline_passed(&finals->deadline, clock_now_s(context->clock));
    return entry_selection_has_passed(finals, finalist, &order.verdict);
}

static void enter(struct finals *finals, struct finalist *finalist, size_t group)
{
    if (is_laggard(finals, finalist->trial_us))
        finals->laggards_s += A_FEW_ROUNDS * sample_cost_s(finals, finalist->trial_us);
    else
        finals->round_s += sample_cost_s(finals, finalist->trial_us);
    finals->entered[finals->entrant_count] = finalist;
    finalist->entrant = &finals->entrants[finals->entrant_count++];
    *finalist->entrant = (struct entrant){.group = group, .stays = finalist->is_default};
}

/* `proposal` is NULL for a stored winner that the request does not allow. Returns NULL unless it
 * passed its checks. */
static struct finalist *admit(struct finals *finals, const struct candidate *candidate,
                              const struct proposal *proposal, struct timing timing, bool verified)
{
    struct finalist *finalist = field_find(&finals->field, candidate);
    if (finalist)
        return finalist->failed ? NULL : finalist;
    if (finals->faulted || finals->out_of_time || finals->failed_count >= MAX_FAILED)
        return NULL;
    const struct kernel_space *space =
        proposal ? finals->tuning_state->subspaces[proposal->entry].space : NULL;
    finalist = &finals->field.finalists[finals->field.count++];
    *finalist = (struct finalist){.measured = {*candidate, timing.time_us, 0, NAN},
                                  .trial_us = timing.time_us.median,
                                  .check_s = timing.check_s,
                                  .eligible = proposal != NULL,
                                  .subspace = proposal ? proposal->entry : ANY_SUBSPACE,
                                  .is_default = space && space->is_default &&
                                                point_equal(&space->default_point, &proposal->point)};
    double started_s = clock_now_s(finals->context->clock);
    if (vet(finals, finalist, verified))
        return finalist;
    finals->wasted_s += clock_now_s(finals->context->clock) - started_s;
    finals->field.count -= !finalist->failed; /* there was no time to check it */
    return NULL;
}

/* A kernel that hangs on odd shapes must not take the time of those that do not. */
static bool is_given_up(const struct finals *finals, size_t entry)
{
    const struct kernel *kernel = finals->tuning_state->subspaces[entry].space->kernel;
    bool has_failed = false;
    for (size_t i = 0; i < finals->field.count; i++)
        has_failed |= finals->field.finalists[i].failed &&
                      finals->field.finalists[i].measured.candidate.kernel == kernel;
    return has_failed && finals->entrant_count > 0 && finals->wasted_s > time_left_s(finals) / 2;
}

/* Enters an attempt if `rounds` rounds can then still be had. With `listed`, it is a finalist even
 * if it cannot be entered. */
static struct finalist *admit_attempt(struct finals *finals, const struct attempt *attempt,
                                      double rounds, bool listed)
{
    bool affordable = can_afford(finals, attempt->timing.time_us.median, 0, rounds);
    if (attempt->status != TRIAL_OK || !(affordable || listed) ||
        is_given_up(finals, attempt->proposal.entry))
        return NULL;
    struct candidate candidate;
    tuning_state_candidate(finals->tuning_state, &attempt->proposal, &candidate);
    struct finalist *finalist =
        admit(finals, &candidate, &attempt->proposal, attempt->timing, true);
    if (finalist && !finalist->entrant && affordable)
        enter(finals, finalist, attempt->proposal.entry);
    return finalist;
}

/* In passes, each of which gives a lane one try: that of its best that has not failed. */
static void admit_best_of_each_subspace(struct finals *finals, size_t *last_pass, size_t wanted)
{
    for (size_t failures = SIZE_MAX; wanted > 0 && failures != finals->failed_count;) {
        failures = finals->failed_count;
        finals->passes++;
        for (size_t i = 0; i < finals->ranked_count && wanted > 0; i++) {
            const struct attempt *attempt = finals->ranked[i];
            size_t *pass = &last_pass[attempt->proposal.entry];
            if (*pass >= finals->passes || attempt->status != TRIAL_OK)
                continue;
            double rounds = finals->entrant_count ? 2 : 1;
            bool lags = is_laggard(finals, attempt->timing.time_us.median);
            struct finalist *finalist =
                admit_attempt(finals, attempt, lags ? ROUNDS_FOR_ALL / 2.0 : rounds, true);
            *pass = finalist ? SIZE_MAX : finals->passes;
            wanted -= finalist != NULL;
            if (finalist && can_afford(finals, 0, finalist->check_s, 3))
                finals->recheck_s += finalist->check_s;
        }
    }
}

/* A stored time may have been taken in a slow spell. So a winner that only looks much slower than
 * this job's is still timed again, if it stands to lose its place. A stale one is timed also
 * if it looks much faster, as it may no longer be. */
static bool is_in_doubt(const struct finals *finals, size_t index)
{
    const struct incumbent *incumbent = &finals->field.incumbents[index];
    for (size_t i = 0; i < finals->tuning_state->subspace_count; i++) {
        const struct subspace *subspace = &finals->tuning_state->subspaces[i];
        bool at_stake = index == 0 || subspace->space->kernel == incumbent->candidate.kernel;
        double ratio = incumbent->time_us / subspace->best_us;
        if (incumbent->stale && (at_stake || ratio < distant_margin))
            return true;
        if (ratio > 1 / distant_margin && ratio < (at_stake ? slowest_spell : distant_margin))
            return true;
    }
    return false;
}

/* A stored winner that the request leaves out still defends its place, if that is in doubt. */
static void admit_incumbent(struct finals *finals, size_t index)
{
    const struct tuning_state *tuning_state = finals->tuning_state;
    const struct incumbent *incumbent = &finals->field.incumbents[index];
    struct proposal proposal;
    if (!incumbent->candidate.kernel)
        return;
    if (!candidate_is_legal(&incumbent->candidate, &finals->context->task.problem,
                            &finals->context->facts)) {
        finals->field.evicted[index] = true;
        return;
    }
    bool allowed =
        tuning_state_locate(tuning_state, &incumbent->candidate, &proposal) &&
        (!tuning_state->plan->strategy->defaults_only ||
         point_equal(&proposal.point, &tuning_state->subspaces[proposal.entry].space->default_point));
    const struct attempt *attempt = allowed ? tuning_state_attempt(tuning_state, &proposal) : NULL;
    if (attempt && condemns(finals, index, attempt->status))
        finals->field.evicted[index] = true;
    if (attempt && attempt->status != TRIAL_OK && attempt->status != TRIAL_SKIPPED)
        return;
    bool verified = attempt && attempt->status == TRIAL_OK;
    struct timing timing = verified ? attempt->timing : timing_assumed(incumbent->time_us);
    bool affordable = can_afford(finals, timing.time_us.median, verified ? 0 : timing.check_s, 2);
    if (!(allowed || is_in_doubt(finals, index)) || !(affordable || (verified && incumbent->stale)))
        return;
    struct finalist *finalist =
        admit(finals, &incumbent->candidate, allowed ? &proposal : NULL, timing, verified);
    if (!finalist || (!finalist->entrant && !can_afford(finals, finalist->trial_us, 0, 1)))
        return;
    if (!finalist->entrant)
        enter(finals, finalist, allowed ? proposal.entry : tuning_state->subspace_count + index);
    finalist->entrant->stays = finalist->defends = true;
}

static void admit_default(struct finals *finals, size_t entry)
{
    const struct kernel_space *space = finals->tuning_state->subspaces[entry].space;
    const struct attempt *attempt =
        tuning_state_attempt(finals->tuning_state, &(struct proposal){entry, space->default_point});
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
        tuning_state_candidate(finals->tuning_state, &attempt->proposal, &candidate);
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

static int by_score(const void *a, const void *b)
{
    double x = (*(struct attempt *const *)a)->score_us;
    double y = (*(struct attempt *const *)b)->score_us;
    return (x > y) - (x < y);
}

static bool allocate(struct finals *finals)
{
    struct tuning_state *tuning_state = finals->tuning_state;
    struct arena *arena = &tuning_state->arena;
    struct field *field = &finals->field;
    struct error *error = finals->error;
    size_t room = tuning_state->subspace_count * (2 + MAX_THREAD_COUNTS) + field->incumbent_count +
                  MAX_LEADERS + MAX_FAILED;
    if (!(field->finalists = arena_array(arena, room, sizeof *field->finalists, error)) ||
        !(field->evicted = arena_array(arena, field->incumbent_count, sizeof(bool), error)) ||
        !(finals->entrants = arena_array(arena, room, sizeof *finals->entrants, error)) ||
        !(finals->entered = arena_array(arena, room, sizeof(struct finalist *), error)) ||
        !(finals->ranked =
              arena_array(arena, tuning_state->attempt_count, sizeof(struct attempt *), error)))
        return false;
    for (size_t i = 0; i < tuning_state->attempt_count; i++)
        if (tuning_state->attempts[i].status == TRIAL_OK)
            finals->ranked[finals->ranked_count++] = &tuning_state->attempts[i];
    qsort(finals->ranked, finals->ranked_count, sizeof(struct attempt *), by_score);
    return true;
}

bool entry_selection_run(struct finals *finals)
{
    struct tuning_state *tuning_state = finals->tuning_state;
    size_t *last_pass = arena_array(&tuning_state->arena, tuning_state->subspace_count,
                                    sizeof(size_t), finals->error);
    if (!last_pass || !allocate(finals))
        return false;
    admit_best_of_each_subspace(finals, last_pass, 1);
    for (size_t i = 0; i < finals->field.incumbent_count; i++)
        admit_incumbent(finals, i);
    admit_best_of_each_subspace(finals, last_pass, tuning_state->subspace_count);
    for (size_t i = 0; i < tuning_state->subspace_count; i++)
        admit_default(finals, i);
    admit_leaders(finals, FIRST_LEADERS);
    for (size_t i = 0; i < tuning_state->subspace_count; i++)
        admit_thread_counts(finals, i);
    admit_leaders(finals, MAX_LEADERS);
    return !finals->faulted;
}
