#include "tuner/tuning/tuning.h"

#include <math.h>
#include <stdlib.h>

#include "tuner/playoff/playoff.h"
#include "tuner/tuning/drift.h"
#include "tuner/tuning/subspaces.h"

/* Of the budget; the rest is kept for the play-off. */
static const double search_share = 0.75;
/* A trial of a kernel that has passed before may take this share of the budget, and no more. */
static const double trial_share = 0.25;
/* Nor is it begun if scouting says that it needs more than this share. */
static const double scouted_share = 0.08;
/* Configs of one kernel seldom differ by more than this, their thread counts apart, so a fast
 * kernel needs no scouting. */
static const double widest_spread = 25;
/* However short the budget is, a kernel's first legal config is sought for this long. */
static const double least_solving_s = 0.05;

/* Candidates that are built together, and then tried one by one. */
struct build_batch {
    struct proposal *proposals;
    struct build_request *orders;
    double *build_s;
    size_t size, next;
    struct compilation *compilation; /* while it is being built */
};

struct tuning {
    struct tuning_plan plan;
    struct subspace_spaces spaces;
    struct tuning_state tuning_state;
    struct search *search;
    struct drift drift;
    struct build_batch current;
    struct build_batch coming; /* empty unless the device can be timed while compilers run */
    double last_build_s;       /* of a whole lot */
    double last_trial_s;
    bool has_begun;
};

/* A kernel that cannot run at all is one skipped trial, with the reason. The search for its first
 * legal config may take half of the time that is left, so that other kernels have their turn. */
static bool add_kernel(struct tuning *tuning, const struct kernel *kernel, struct error *error)
{
    const struct runner *runner = &tuning->plan.context.runner;
    const struct clock *clock = tuning->plan.context.clock;
    struct deadline deadline = tuning_state_deadline(&tuning->tuning_state, 1);
    double now_s = clock_now_s(clock);
    deadline.at_s = now_s + fmax(least_solving_s, (deadline.at_s - now_s) / 2);
    tuning->spaces.limit = (struct time_limit){clock, deadline};
    enum subspaces_result result =
        runner->can_run(runner->self, kernel, error)
            ? subspace_spaces_add(&tuning->spaces, &tuning->plan, kernel, error)
            : SUBSPACES_NONE;
    if (result != SUBSPACES_NONE || deadline_cancelled(&deadline))
        return result != SUBSPACES_FAILED;
    struct verdict verdict;
    verdict_set(&verdict, TRIAL_SKIPPED, "%s", error->message);
    return tuning_state_record(&tuning->tuning_state, &(struct candidate){.kernel = kernel},
                               &verdict, NAN, NULL, error);
}

static bool is_built(void *self, const struct proposal *proposal)
{
    const struct tuning *tuning = self;
    const struct trial_context *context = &tuning->plan.context;
    struct candidate candidate;
    tuning_state_candidate(&tuning->tuning_state, proposal, &candidate);
    return context->runner.is_built(context->runner.self, &context->task, &candidate);
}

static bool open_build_batch(struct tuning *tuning, struct build_batch *build_batch,
                             struct error *error)
{
    struct arena *arena = &tuning->tuning_state.arena;
    size_t room = 2 * tuning->plan.context.parallel_builds;
    return (build_batch->proposals =
                arena_array(arena, room, sizeof *build_batch->proposals, error)) &&
           (build_batch->orders = arena_array(arena, room, sizeof *build_batch->orders, error)) &&
           (build_batch->build_s = arena_array(arena, room, sizeof *build_batch->build_s, error));
}

static bool open_search(struct tuning *tuning, struct error *error)
{
    struct tuning_state *tuning_state = &tuning->tuning_state;
    struct arena *arena = &tuning_state->arena;
    for (size_t i = 0; i < tuning->plan.kernel_count; i++)
        if (!add_kernel(tuning, tuning->plan.kernels[i], error))
            return false;
    size_t subspaces = tuning->spaces.count;
    struct search_entry *entries = arena_array(arena, subspaces, sizeof *entries, error);
    if (!entries ||
        !(tuning_state->subspaces =
              arena_array(arena, subspaces, sizeof *tuning_state->subspaces, error)) ||
        !open_build_batch(tuning, &tuning->current, error) ||
        !open_build_batch(tuning, &tuning->coming, error))
        return false;
    for (size_t i = 0; i < subspaces; i++) {
        const struct kernel_space *space = tuning->spaces.items[i];
        tuning_state->subspaces[i] = (struct subspace){.space = space, .best_us = INFINITY};
        entries[i] = (struct search_entry){&space->space, &space->default_point};
    }
    tuning_state->subspace_count = subspaces;
    struct search_options options = {tuning->plan.strategy, tuning->plan.context.task.seed,
                                     is_built, tuning};
    tuning->search = search_create(&options, entries, tuning_state->subspace_count, error);
    return tuning->search != NULL;
}

struct tuning *tuning_create(const struct tuning_plan *plan, struct error *error)
{
    struct tuning *tuning = allocated(calloc(1, sizeof *tuning), error);
    if (!tuning)
        return NULL;
    tuning->plan = *plan;
    tuning->last_trial_s = INFINITY;
    tuning->tuning_state.plan = &tuning->plan;
    tuning_state_begin_turn(&tuning->tuning_state);
    if (!open_search(tuning, error)) {
        tuning_free(tuning);
        return NULL;
    }
    tuning_state_end_turn(&tuning->tuning_state);
    return tuning;
}

void tuning_free(struct tuning *tuning)
{
    if (!tuning)
        return;
    if (tuning->coming.compilation)
        tuning->plan.context.runner.drop_build(tuning->coming.compilation);
    search_free(tuning->search);
    tuning_state_free(&tuning->tuning_state);
    subspace_spaces_free(&tuning->spaces);
    free(tuning);
}

static bool learn(struct tuning *tuning, const struct attempt *attempt, double trial_s,
                  double build_s, struct error *error)
{
    double time_us = attempt->status == TRIAL_OK ? attempt->score_us : (double)INFINITY;
    struct observation observation = {attempt->proposal.point, time_us, trial_s, build_s};
    return tuning_state_add(&tuning->tuning_state, attempt, error) &&
           search_report(tuning->search, attempt->proposal.entry, &observation, error);
}

bool tuning_recall(struct tuning *tuning, const struct trial *trial, struct error *error)
{
    double time_us = trial->time_us;
    struct attempt attempt = {
        .status = trial->status, .timing = timing_assumed(time_us), .score_us = time_us};
    tuning->tuning_state.spent_s = fmax(tuning->tuning_state.spent_s, trial->spent_s);
    if (!tuning_state_locate(&tuning->tuning_state, trial->candidate, &attempt.proposal))
        return true;
    return tuning_state_count(&tuning->tuning_state, trial->status, trial->message, error) &&
           learn(tuning, &attempt, 0, 0, error);
}

bool tuning_hint(struct tuning *tuning, const struct candidate *candidate, struct error *error)
{
    struct proposal hint;
    return !tuning_state_locate(&tuning->tuning_state, candidate, &hint) ||
           search_hint(tuning->search, &hint, error);
}

/* They come after the caller's, which have won somewhere. */
static bool add_manifest_hints(struct tuning *tuning, struct error *error)
{
    for (struct proposal hint = {0}; hint.entry < tuning->spaces.count; hint.entry++) {
        struct kernel_space *space = tuning->spaces.items[hint.entry];
        for (size_t i = 0; i < space->kernel->hint_count; i++)
            if (kernel_space_hint(space, i, &hint.point) &&
                !search_hint(tuning->search, &hint, error))
                return false;
    }
    return true;
}

/* Until some candidate has passed, there is nothing to keep time for. */
static struct deadline search_deadline(const struct tuning *tuning)
{
    bool has_leader = isfinite(tuning_state_leader_us(&tuning->tuning_state));
    return tuning_state_deadline(&tuning->tuning_state, has_leader ? search_share : 1);
}

static double search_left_s(const struct tuning *tuning)
{
    return search_deadline(tuning).at_s - clock_now_s(tuning->plan.context.clock);
}

/* About what the lane's next trial will take; nothing, until one has passed. */
static double trial_cost_s(const struct tuning *tuning, size_t entry)
{
    const struct subspace *subspace = &tuning->tuning_state.subspaces[entry];
    return isfinite(subspace->best_us) ? subspace->check_s + 2e-6 * subspace->best_us : 0;
}

/* What will be left when the current lot has been tried. */
static struct allowance allowance_left(const struct tuning *tuning)
{
    const struct build_batch *current = &tuning->current;
    struct allowance left = {tuning->plan.max_trials - (double)tuning->tuning_state.attempt_count,
                             search_left_s(tuning)};
    for (size_t i = current->next; i < current->size; i++) {
        left.trials--;
        left.time_s -= trial_cost_s(tuning, current->proposals[i].entry);
    }
    return left;
}

/* The time that must be left for a build to begin. What an earlier problem's builds took does not
 * hold back a default config, or the only hope of a winner. */
static double expected_build_s(const struct tuning *tuning, const struct build_batch *build_batch)
{
    const struct proposal *proposal = &build_batch->proposals[build_batch->size];
    const double *shared_s = tuning->plan.shared_build_s;
    bool is_needed =
        point_equal(&proposal->point, &tuning->spaces.items[proposal->entry]->default_point) ||
        (build_batch->size == 0 && isinf(tuning_state_leader_us(&tuning->tuning_state)));
    return shared_s && !is_needed ? *shared_s : tuning->last_build_s;
}

/* Gathers enough for every core to compile one. The lot is empty if the search has no more. */
static bool gather(struct tuning *tuning, struct build_batch *build_batch, struct error *error)
{
    size_t cores = tuning->plan.context.parallel_builds, unbuilt = 0;
    struct allowance left = allowance_left(tuning);
    build_batch->size = build_batch->next = 0;
    while (build_batch->size < 2 * cores && unbuilt < cores && left.trials >= 1 &&
           left.time_s > 0) {
        size_t i = build_batch->size;
        enum search_step step =
            search_propose(tuning->search, left, &build_batch->proposals[i], error);
        if (step != SEARCH_PROPOSED)
            return step != SEARCH_FAILED;
        bool needs_build = !is_built(tuning, &build_batch->proposals[i]);
        left.time_s -= trial_cost_s(tuning, build_batch->proposals[i].entry);
        if (left.time_s < (needs_build ? expected_build_s(tuning, build_batch) : 0))
            break;
        tuning_state_candidate(&tuning->tuning_state, &build_batch->proposals[i],
                               &build_batch->orders[i].candidate);
        build_batch->build_s[i] = needs_build;
        unbuilt += needs_build;
        build_batch->size++;
        left.trials--;
    }
    return true;
}

/* Gathers the coming lot, and starts on it if that can be done without waiting. */
static bool order_coming(struct tuning *tuning, struct error *error)
{
    const struct trial_context *context = &tuning->plan.context;
    struct build_batch *build_batch = &tuning->coming;
    if (!gather(tuning, build_batch, error))
        return false;
    return build_batch->size == 0 || !context->runner.start_build ||
           (build_batch->compilation =
                context->runner.start_build(context->runner.self, &context->task,
                                            build_batch->orders, build_batch->size, error));
}

/* As late as still hides the build, so that the search has seen as many trials as it can. */
static bool build_ahead(struct tuning *tuning, struct error *error)
{
    size_t untried = tuning->current.size - tuning->current.next;
    bool is_due =
        untried == 1 || (double)(untried - 1) * tuning->last_trial_s < tuning->last_build_s;
    return !tuning->plan.context.runner.start_build || tuning->coming.size > 0 || !is_due ||
           order_coming(tuning, error);
}

/* A build that has begun is finished, even after the search's time. The play-off's time is then
 * given back. If no candidate has passed yet the whole build is, so that it can still be tried. */
static void excuse_overrun(struct tuning_state *tuning_state, double build_s)
{
    double overrun_s =
        tuning_state_spent_s(tuning_state) - search_share * tuning_state->plan->budget_s;
    if (overrun_s <= 0)
        return;
    overrun_s = isfinite(tuning_state_leader_us(tuning_state)) ? fmin(overrun_s, build_s) : build_s;
    tuning_state_excuse(tuning_state, overrun_s);
    tuning_state->overrun_s += overrun_s;
}

static bool finish_build(struct tuning *tuning, struct build_batch *build_batch,
                         struct error *error)
{
    const struct trial_context *context = &tuning->plan.context;
    struct deadline deadline = search_deadline(tuning);
    struct compilation *compilation = build_batch->compilation;
    struct build_times times = {0};
    double started_s = clock_now_s(context->clock), unbuilt = 0;
    build_batch->compilation = NULL;
    if (compilation
            ? !context->runner.finish_build(compilation, build_batch->orders, &deadline, &times,
                                            error)
            : !context->runner.build(context->runner.self, &context->task, build_batch->orders,
                                     build_batch->size, &deadline, error))
        return false;
    tuning_state_excuse(&tuning->tuning_state, times.queued_s);
    double waited_s = clock_now_s(context->clock) - started_s - times.queued_s;
    for (size_t i = 0; i < build_batch->size; i++)
        unbuilt += build_batch->build_s[i];
    if (unbuilt == 0)
        return true;
    excuse_overrun(&tuning->tuning_state, waited_s);
    tuning->last_build_s = fmax(waited_s, times.compiled_s);
    if (tuning->plan.shared_build_s)
        *tuning->plan.shared_build_s = tuning->last_build_s;
    for (size_t i = 0; i < build_batch->size; i++)
        build_batch->build_s[i] *= waited_s / unbuilt;
    return true;
}

/* The current lot is left empty if the search is over. */
static bool next_build_batch(struct tuning *tuning, struct error *error)
{
    if (tuning->coming.size == 0 && !order_coming(tuning, error))
        return false;
    struct build_batch spent = tuning->current;
    tuning->current = tuning->coming;
    tuning->coming = spent;
    tuning->coming.size = 0;
    return tuning->current.size == 0 || finish_build(tuning, &tuning->current, error);
}

/* A kernel that is built per shape cannot be scouted, so until it has passed, it is held to what a
 * trial of the leader takes. Any other may then use all the time that is left. */
static struct deadline trial_deadline(const struct tuning *tuning, size_t entry, double share)
{
    const struct tuning_state *tuning_state = &tuning->tuning_state;
    struct deadline deadline = search_deadline(tuning);
    double cost_s = trial_cost_s(tuning, entry), leader_us = tuning_state_leader_us(tuning_state);
    if (cost_s == 0 && tuning_state->subspaces[entry].space->kernel->specialize)
        for (size_t i = 0; i < tuning_state->subspace_count; i++)
            if (tuning_state->subspaces[i].best_us == leader_us)
                cost_s = trial_cost_s(tuning, i);
    if (cost_s > 0)
        deadline.at_s = fmin(deadline.at_s, clock_now_s(tuning->plan.context.clock) +
                                                fmax(share * tuning->plan.budget_s, 4 * cost_s));
    return deadline;
}

static void scout_if_risky(const struct tuning *tuning, size_t entry, struct build_request *order)
{
    const struct trial_context *context = &tuning->plan.context;
    double cost_s = trial_cost_s(tuning, entry), cores = (double)context->facts.of[FACT_CORES];
    double threads = (double)candidate_threads(&order->candidate, (int64_t)cores);
    double allowed_s =
        trial_deadline(tuning, entry, trial_share).at_s - clock_now_s(context->clock);
    double worst_s = cost_s * widest_spread * fmax(1, cores / threads / 2);
    struct deadline deadline = trial_deadline(tuning, entry, scouted_share);
    if (cost_s == 0 || worst_s > fmin(allowed_s, context->task.timeout_s))
        trial_predict_time(context, &order->candidate, &deadline, &order->verdict);
}

static bool try_next(struct tuning *tuning, struct error *error)
{
    const struct trial_context *context = &tuning->plan.context;
    struct build_batch *build_batch = &tuning->current;
    size_t index = build_batch->next++;
    struct build_request *order = &build_batch->orders[index];
    struct attempt attempt = {.proposal = build_batch->proposals[index]};
    struct readings readings = {0};
    size_t entry = attempt.proposal.entry;
    double started_s = clock_now_s(context->clock);
    struct deadline deadline = trial_deadline(tuning, entry, trial_share);
    if (order->verdict.status == TRIAL_OK &&
        started_s + trial_cost_s(tuning, entry) > deadline.at_s)
        return true; /* never begun, so not a trial */
    if (order->verdict.status == TRIAL_OK)
        scout_if_risky(tuning, entry, order);
    struct trial_terms terms = {tuning_state_leader_us(&tuning->tuning_state),
                                tuning_state_deadline(&tuning->tuning_state, search_share).at_s};
    bool is_run = order->verdict.status == TRIAL_OK;
    if (is_run && !trial_run(context, &order->candidate, terms, &deadline, &attempt.timing,
                             &order->verdict, error))
        return false;
    if (is_run && context->runner.read)
        context->runner.read(context->runner.self, &readings);
    attempt.status = order->verdict.status;
    if (attempt.status == TRIAL_OK)
        attempt.score_us = drift_score_us(&tuning->drift, context, &order->candidate,
                                          attempt.timing.time_us.median, &deadline);
    if (attempt.status == TRIAL_SKIPPED && deadline_cancelled(&deadline))
        return true; /* it is tried afresh if the job is resumed */
    tuning->last_trial_s = clock_now_s(context->clock) - started_s;
    return learn(tuning, &attempt, tuning->last_trial_s, build_batch->build_s[index], error) &&
           tuning_state_record(&tuning->tuning_state, &order->candidate, &order->verdict,
                               attempt.timing.time_us.median, &readings, error);
}

/* So that every kernel of the request is accounted for. */
static bool skip_the_untried(struct tuning *tuning, struct error *error)
{
    struct tuning_state *tuning_state = &tuning->tuning_state;
    struct verdict verdict;
    verdict_cut(&verdict, &(struct deadline){0});
    for (size_t i = 0; i < tuning_state->subspace_count &&
                       (double)tuning_state->attempt_count < tuning->plan.max_trials;
         i++) {
        struct attempt attempt = {{i, tuning_state->subspaces[i].space->default_point},
                                  .status = TRIAL_SKIPPED};
        struct candidate candidate;
        tuning_state_candidate(tuning_state, &attempt.proposal, &candidate);
        if (!tuning_state_attempt(tuning_state, &attempt.proposal) &&
            !(tuning_state_add(tuning_state, &attempt, error) &&
              tuning_state_record(tuning_state, &candidate, &verdict, NAN, NULL, error)))
            return false;
    }
    return true;
}

enum tuning_step tuning_step(struct tuning *tuning, struct error *error)
{
    if (deadline_cancelled(&(struct deadline){.cancel = tuning->plan.cancel}))
        return TUNING_SEARCHED;
    tuning_state_begin_turn(&tuning->tuning_state);
    subspace_spaces_limit(&tuning->spaces,
                          (struct time_limit){tuning->plan.context.clock, search_deadline(tuning)});
    if (!tuning->has_begun && !add_manifest_hints(tuning, error))
        return TUNING_FAILED;
    tuning->has_begun = true;
    bool ok = tuning->current.next < tuning->current.size
                  ? build_ahead(tuning, error) && try_next(tuning, error)
                  : next_build_batch(tuning, error) &&
                        (tuning->current.size || skip_the_untried(tuning, error));
    bool goes_on =
        tuning->current.size > 0 && !tuning_state_budget_is_too_short(&tuning->tuning_state);
    tuning_state_end_turn(&tuning->tuning_state);
    if (!ok)
        return TUNING_FAILED;
    return goes_on ? TUNING_GOES_ON : TUNING_SEARCHED;
}

bool tuning_finish(struct tuning *tuning, const struct incumbent *incumbents, size_t count,
                   struct outcome *outcome, struct error *error)
{
    struct tuning_state *tuning_state = &tuning->tuning_state;
    *outcome = (struct outcome){0};
    tuning_state_begin_turn(tuning_state);
    if (!finals_hold(tuning_state, incumbents, count, outcome, error))
        return false;
    tuning_state_end_turn(tuning_state);
    memcpy(outcome->counts, tuning_state->counts, sizeof outcome->counts);
    outcome->elapsed_s = tuning_state->spent_s + tuning_state->overrun_s;
    if (!outcome->best)
        outcome->message = tuning_state_explain_no_winner(tuning_state, error);
    return outcome->best || outcome->message;
}
