#include "tuner/tuning/tuning.h"

#include <math.h>
#include <stdlib.h>

#include "tuner/search/strategy.h"
#include "tuner/tuning/tuning_state.h"

/* Candidates that need no build take up no core, so a batch has room for more than one a core. */
enum { BATCH_ROOM_PER_CORE = 2 };

/* A trial of a kernel that has passed before may take this share of the budget, and no more. */
static const double trial_share = 0.25;
/* Such a trial is not begun if it is predicted to need more than this share. */
static const double predicted_share = 0.08;
/* However short the budget is, a trial may take this many times as long as its kernel's best. */
static const double least_trial_slack = 4;
/* After its check, a trial of long calls takes about this many for its samples. */
static const double sampled_calls = 2;
/* Configs of one kernel seldom differ by more than this factor, so a fast kernel's time need not be
 * predicted. The factor covers a config that leaves all but one in `covered_cores` idle. */
static const double widest_spread = 25, covered_cores = 2;
/* The search for a kernel's first legal config may take this share of the time that is left, so
 * that other kernels have their turn. However short the budget is, it gets `least_solving_s`. */
static const double solving_share = 0.5, least_solving_s = 0.05;

static double now_s(const struct tuning *tuning)
{
    return clock_now_s(tuning->plan.context.clock);
}

static bool has_leader(const struct tuning *tuning)
{
    return isfinite(tuning_leader_us(tuning));
}

/* A kernel that cannot run at all is recorded as one skipped trial, with the reason. */
static bool add_kernel(struct tuning *tuning, const struct kernel *kernel, struct error *error)
{
    const struct runner *runner = &tuning->plan.context.runner;
    struct deadline deadline = tuning_deadline(tuning, 1);
    double started_s = now_s(tuning);
    deadline.at_s = started_s + fmax(least_solving_s, (deadline.at_s - started_s) * solving_share);
    tuning->subspaces.limit = (struct time_limit){tuning->plan.context.clock, deadline};
    enum subspaces_result result = SUBSPACES_NONE;
    if (runner->can_run(runner->self, kernel, error))
        result = subspaces_add(&tuning->subspaces, &tuning->plan, kernel, error);
    if (result != SUBSPACES_NONE || deadline_cancelled(&deadline))
        return result != SUBSPACES_FAILED;
    struct trial trial = {.candidate.kernel = kernel};
    verdict_set(&trial.verdict, TRIAL_SKIPPED, "%s", error->message);
    return tuning_record(tuning, &trial, error);
}

static bool is_built(void *self, const struct proposal *proposal)
{
    const struct tuning *tuning = self;
    const struct trial_context *context = &tuning->plan.context;
    struct candidate candidate = tuning_candidate(tuning, proposal);
    return context->runner.is_built(context->runner.self, &context->task, &candidate);
}

static bool open_search(struct tuning *tuning, struct error *error)
{
    const struct tuning_plan *plan = &tuning->plan;
    for (size_t i = 0; i < plan->kernel_count; i++)
        if (!add_kernel(tuning, plan->kernels[i], error))
            return false;
    size_t count = tuning->subspaces.count;
    struct search_space *spaces = arena_array(&tuning->arena, count, sizeof *spaces, error);
    size_t room = BATCH_ROOM_PER_CORE * plan->context.parallel_builds;
    struct proposal *proposals = arena_array(&tuning->arena, 2 * room, sizeof *proposals, error);
    struct trial *trials = arena_array(&tuning->arena, 2 * room, sizeof *trials, error);
    if (!spaces || !proposals || !trials)
        return false;
    tuning->current = (struct build_batch){proposals, .trials = trials};
    tuning->coming = (struct build_batch){proposals + room, .trials = trials + room};
    for (size_t i = 0; i < count; i++) {
        const struct kernel_space *space = tuning->subspaces.items[i].space;
        spaces[i] = (struct search_space){&space->space, &space->default_point};
    }
    struct search_options options = {plan->strategy, plan->context.task.seed, is_built, tuning};
    tuning->search = search_create(&options, spaces, count, error);
    return tuning->search != NULL;
}

struct tuning *tuning_create(const struct tuning_plan *plan, struct error *error)
{
    struct tuning *tuning = allocated(calloc(1, sizeof *tuning), error);
    if (!tuning)
        return NULL;
    tuning->plan = *plan;
    tuning->last_trial_s = INFINITY;
    tuning_start_clock(tuning);
    if (!open_search(tuning, error)) {
        tuning_free(tuning);
        return NULL;
    }
    tuning_stop_clock(tuning);
    return tuning;
}

void tuning_free(struct tuning *tuning)
{
    if (!tuning)
        return;
    if (tuning->coming.compilation)
        tuning->plan.context.runner.drop_build(tuning->coming.compilation);
    search_free(tuning->search);
    subspaces_free(&tuning->subspaces);
    arena_free(&tuning->arena);
    free(tuning->attempts);
    free(tuning);
}

/* Keeps the trial of a proposal, and tells the search of it. */
static bool learn(struct tuning *tuning, const struct proposal *proposal, const struct trial *trial,
                  struct error *error)
{
    struct attempt attempt = {*proposal, trial->verdict.status, trial->time_us, trial->check_s};
    if (attempt.status != TRIAL_OK)
        attempt.proposal.time_us = INFINITY;
    return tuning_add_attempt(tuning, &attempt, error) &&
           search_report(tuning->search, &attempt.proposal, error);
}

bool tuning_recall(struct tuning *tuning, const struct trial *trial, struct error *error)
{
    struct trial recalled = *trial;
    struct proposal proposal = {.time_us = trial->time_us.median};
    recalled.time_us = estimate_exact(proposal.time_us);
    recalled.check_s = trial_assumed_check_s(&tuning->plan.context, proposal.time_us);
    tuning->spent_s = fmax(tuning->spent_s, trial->spent_s);
    return !tuning_locate(tuning, &trial->candidate, &proposal) ||
           (tuning_count(tuning, &trial->verdict, error) &&
            learn(tuning, &proposal, &recalled, error));
}

bool tuning_hint(struct tuning *tuning, const struct candidate *candidate, struct error *error)
{
    struct proposal hint;
    return !tuning_nearest_point(tuning, candidate, &hint) ||
           !space_allows(&tuning->subspaces.items[hint.subspace].space->space, &hint.point) ||
           search_hint(tuning->search, &hint, error);
}

bool tuning_learns(const struct tuning *tuning)
{
    return tuning->plan.strategy->settings != NULL;
}

bool tuning_learn_from(struct tuning *tuning, struct proposal *trials, size_t count,
                       double likeness, struct error *error)
{
    return search_learn_from(tuning->search, trials, count, likeness, error);
}

/* The manifests' hints come after the caller's, which have won somewhere. */
static bool add_manifest_hints(struct tuning *tuning, struct error *error)
{
    for (struct proposal hint = {0}; hint.subspace < tuning->subspaces.count; hint.subspace++) {
        struct kernel_space *space = tuning->subspaces.items[hint.subspace].space;
        for (size_t i = 0; i < space->kernel->hint_count; i++)
            if (kernel_space_hint(space, i, &hint.point) &&
                !search_hint(tuning->search, &hint, error))
                return false;
    }
    return true;
}

/* Until some candidate has passed, there is no play-off to keep time for. */
static struct deadline search_deadline(const struct tuning *tuning)
{
    return tuning_deadline(tuning, has_leader(tuning) ? SEARCH_SHARE : 1);
}

/* About how long a subspace's next trial will take, or 0 until one has passed. */
static double trial_cost_s(const struct tuning *tuning, size_t index)
{
    const struct subspace *subspace = &tuning->subspaces.items[index];
    return isfinite(subspace->best_us)
               ? subspace->check_s +
                     sampled_calls * 1e-6 * trial_call_us(&tuning->plan.context, subspace->best_us)
               : 0;
}

/* What will be left when the current batch has been tried. */
static struct allowance allowance_left(const struct tuning *tuning)
{
    const struct build_batch *current = &tuning->current;
    struct allowance left = {tuning->plan.max_trials - (double)tuning->attempt_count,
                             search_deadline(tuning).at_s - now_s(tuning)};
    for (size_t i = current->next; i < current->size; i++) {
        left.trials--;
        left.time_s -= trial_cost_s(tuning, current->proposals[i].subspace);
    }
    return left;
}

/* The time that must be left for a build to begin. What an earlier problem's builds took does not
 * hold back a default config, or the only hope of a winner. */
static double expected_build_s(const struct tuning *tuning, const struct proposal *proposal)
{
    const struct kernel_space *space = tuning->subspaces.items[proposal->subspace].space;
    const double *shared_s = tuning->plan.shared_build_s;
    bool is_needed = point_equal(&proposal->point, &space->default_point) ||
                     (tuning->coming.size == 0 && !has_leader(tuning));
    return shared_s && !is_needed ? *shared_s : tuning->last_build_s;
}

/* Fills the coming batch with enough for every core to compile one, and starts to build it if the
 * device can be timed meanwhile. The batch stays empty if the search has no more. */
static bool prepare_coming(struct tuning *tuning, struct error *error)
{
    const struct trial_context *context = &tuning->plan.context;
    struct build_batch *batch = &tuning->coming;
    struct allowance left = allowance_left(tuning);
    size_t unbuilt = 0;
    batch->size = batch->next = 0;
    while (batch->size < BATCH_ROOM_PER_CORE * context->parallel_builds &&
           unbuilt < context->parallel_builds && left.trials >= 1 && left.time_s > 0) {
        struct proposal *proposal = &batch->proposals[batch->size];
        enum search_step step = search_propose(tuning->search, left, proposal, error);
        if (step == SEARCH_FAILED)
            return false;
        if (step != SEARCH_PROPOSED)
            break;
        bool needs_build = !is_built(tuning, proposal);
        left.time_s -= trial_cost_s(tuning, proposal->subspace);
        if (left.time_s < (needs_build ? expected_build_s(tuning, proposal) : 0))
            break;
        batch->trials[batch->size++] =
            (struct trial){.candidate = tuning_candidate(tuning, proposal)};
        proposal->build_s = needs_build; /* finish_build scales this to its share of the time. */
        unbuilt += needs_build;
        left.trials--;
    }
    if (batch->size == 0 || !context->runner.start_build)
        return true;
    batch->compilation = context->runner.start_build(context->runner.self, &context->task,
                                                     batch->trials, batch->size, error);
    return batch->compilation != NULL;
}

/* Starts the coming batch as late as still hides its build behind the current batch's trials, so
 * that the search has seen as many of those as it can. */
static bool build_ahead(struct tuning *tuning, struct error *error)
{
    size_t untried = tuning->current.size - tuning->current.next;
    bool is_due =
        untried == 1 || (double)(untried - 1) * tuning->last_trial_s < tuning->last_build_s;
    return !tuning->plan.context.runner.start_build || tuning->coming.size > 0 || !is_due ||
           prepare_coming(tuning, error);
}

/* A build that has begun is finished, even after the search's time. What it took of the play-off's
 * time is then not charged. If no candidate has passed yet, none of the build is, so that its
 * candidates can still be tried. */
static void excuse_overrun(struct tuning *tuning, double build_s)
{
    double overrun_s = tuning_spent_s(tuning) - SEARCH_SHARE * tuning->plan.budget_s;
    if (overrun_s <= 0)
        return;
    overrun_s = has_leader(tuning) ? fmin(overrun_s, build_s) : build_s;
    tuning->step_at_s += overrun_s;
    tuning->overrun_s += overrun_s;
}

static bool finish_build(struct tuning *tuning, struct build_batch *batch, struct error *error)
{
    const struct trial_context *context = &tuning->plan.context;
    const struct runner *runner = &context->runner;
    struct deadline deadline = search_deadline(tuning);
    struct compilation *compilation = batch->compilation;
    struct build_times times = {0};
    double started_s = now_s(tuning), unbuilt = 0;
    batch->compilation = NULL;
    if (compilation ? !runner->finish_build(compilation, batch->trials, &deadline, &times, error)
                    : !runner->build(runner->self, &context->task, batch->trials, batch->size,
                                     &deadline, error))
        return false;
    tuning->step_at_s += times.queued_s; /* A wait for another device's job is not charged. */
    double waited_s = now_s(tuning) - started_s - times.queued_s;
    for (size_t i = 0; i < batch->size; i++)
        unbuilt += batch->proposals[i].build_s;
    if (unbuilt == 0)
        return true;
    excuse_overrun(tuning, waited_s);
    tuning->last_build_s = fmax(waited_s, times.compiled_s);
    tuning->longest_build_s = fmax(tuning->longest_build_s, tuning->last_build_s);
    if (tuning->plan.shared_build_s)
        *tuning->plan.shared_build_s = tuning->last_build_s;
    for (size_t i = 0; i < batch->size; i++)
        batch->proposals[i].build_s *= waited_s / unbuilt;
    return true;
}

/* Records the default of each subspace that the search never reached as skipped, so that every
 * kernel of the request is accounted for. */
static bool skip_the_untried(struct tuning *tuning, struct error *error)
{
    struct trial trial = {0};
    verdict_cut(&trial.verdict, &(struct deadline){0});
    for (size_t i = 0;
         i < tuning->subspaces.count && (double)tuning->attempt_count < tuning->plan.max_trials;
         i++) {
        struct attempt attempt = {tuning_default(tuning, i), .status = TRIAL_SKIPPED};
        if (tuning_attempt(tuning, &attempt.proposal))
            continue;
        trial.candidate = tuning_candidate(tuning, &attempt.proposal);
        if (!tuning_add_attempt(tuning, &attempt, error) || !tuning_record(tuning, &trial, error))
            return false;
    }
    return true;
}

/* Makes the coming batch the current one, and builds it. It is empty if the search is over. */
static bool next_batch(struct tuning *tuning, struct error *error)
{
    if (tuning->coming.size == 0 && !prepare_coming(tuning, error))
        return false;
    struct build_batch spent = tuning->current;
    tuning->current = tuning->coming;
    tuning->coming = spent;
    tuning->coming.size = 0;
    return tuning->current.size > 0 ? finish_build(tuning, &tuning->current, error)
                                    : skip_the_untried(tuning, error);
}

/* When a trial in a subspace must end, if it may take this share of the budget. Until a kernel has
 * passed, it may use all the time that is left. But the time of one that is built for each shape
 * cannot be predicted from smaller shapes, so it is held to what a trial of the leader takes. */
static struct deadline trial_deadline(const struct tuning *tuning, size_t subspace, double share)
{
    const struct subspace_list *subspaces = &tuning->subspaces;
    struct deadline deadline = search_deadline(tuning);
    double cost_s = trial_cost_s(tuning, subspace), leader_us = tuning_leader_us(tuning);
    if (cost_s == 0 && subspaces->items[subspace].space->kernel->specialize)
        for (size_t i = 0; i < subspaces->count; i++)
            if (subspaces->items[i].best_us == leader_us)
                cost_s = trial_cost_s(tuning, i);
    double allowed_s = fmax(share * tuning->plan.budget_s, least_trial_slack * cost_s);
    if (cost_s > 0)
        deadline.at_s = fmin(deadline.at_s, now_s(tuning) + allowed_s);
    return deadline;
}

/* Predicts a trial's time, unless even a poor config of its kernel would end in time. */
static void predict_if_risky(const struct tuning *tuning, size_t subspace, struct trial *trial)
{
    const struct trial_context *context = &tuning->plan.context;
    double cost_s = trial_cost_s(tuning, subspace), cores = (double)context->facts.of[FACT_CORES];
    double threads = (double)candidate_threads(&trial->candidate, (int64_t)cores);
    double allowed_s = trial_deadline(tuning, subspace, trial_share).at_s - now_s(tuning);
    double worst_s = cost_s * widest_spread * fmax(1, cores / threads / covered_cores);
    struct deadline deadline = trial_deadline(tuning, subspace, predicted_share);
    if (cost_s == 0 || worst_s > fmin(allowed_s, context->task.timeout_s))
        trial_predict_time(context, trial, &deadline);
}

static bool try_next(struct tuning *tuning, struct error *error)
{
    const struct trial_context *context = &tuning->plan.context;
    struct proposal *proposal = &tuning->current.proposals[tuning->current.next];
    struct trial *trial = &tuning->current.trials[tuning->current.next++];
    const struct verdict *verdict = &trial->verdict;
    double started_s = now_s(tuning);
    struct deadline deadline = trial_deadline(tuning, proposal->subspace, trial_share);
    if (verdict->status == TRIAL_OK) {
        if (started_s + trial_cost_s(tuning, proposal->subspace) > deadline.at_s)
            return true; /* It was never begun, so it is not recorded. */
        predict_if_risky(tuning, proposal->subspace, trial);
    }
    if (verdict->status == TRIAL_OK) {
        if (!trial_run(context, trial, tuning_leader_us(tuning),
                       tuning_deadline(tuning, SEARCH_SHARE).at_s, &deadline, error))
            return false;
        if (context->runner.read)
            context->runner.read(context->runner.self, &trial->readings);
    }
    if (verdict->status == TRIAL_OK)
        proposal->time_us = drift_score_us(&tuning->drift, context, trial, &deadline);
    if (verdict->status == TRIAL_SKIPPED && deadline_cancelled(&deadline))
        return true; /* It is tried afresh if the job is resumed. */
    tuning->last_trial_s = proposal->trial_s = now_s(tuning) - started_s;
    return learn(tuning, proposal, trial, error) && tuning_record(tuning, trial, error);
}

enum tuning_step tuning_step(struct tuning *tuning, struct error *error)
{
    if (deadline_cancelled(&(struct deadline){.cancel = tuning->plan.cancel}))
        return TUNING_SEARCHED;
    tuning_start_clock(tuning);
    struct time_limit limit = {tuning->plan.context.clock, search_deadline(tuning)};
    for (size_t i = 0; i < tuning->subspaces.count; i++)
        tuning->subspaces.items[i].space->space.limit = limit;
    if (!tuning->has_begun && !add_manifest_hints(tuning, error))
        return TUNING_FAILED;
    tuning->has_begun = true;
    bool ok = tuning->current.next < tuning->current.size
                  ? build_ahead(tuning, error) && try_next(tuning, error)
                  : next_batch(tuning, error);
    bool goes_on = tuning->current.size > 0 && !tuning_budget_is_too_short(tuning);
    tuning_stop_clock(tuning);
    if (!ok)
        return TUNING_FAILED;
    return goes_on ? TUNING_GOES_ON : TUNING_SEARCHED;
}
