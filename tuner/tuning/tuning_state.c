#include "tuner/tuning/tuning_state.h"

#include <math.h>
#include <stdlib.h>

#include "tuner/search/strategy.h"

/* A budget of this many calls holds the checks, and allows for a prediction that was too low. */
static const double calls_in_ample_budget = 16;
/* For the same reason, a time-out that holds under the first number of calls is advised to be
 * raised to the second. */
static const double calls_in_tight_timeout = 2, calls_in_ample_timeout = 4;
/* When every call is too long, faster configs are sought for this share of the budget, or for this
 * many seconds if that is less. One that takes under `marked_gain` of the time starts that anew. */
static const double patience_share = 0.05, most_patience_s = 3, marked_gain = 0.7;

/* A candidate that is behind by this factor is not among the leaders. */
static const double leading_margin = 1.3;

void tuning_start_clock(struct tuning *tuning)
{
    tuning->step_at_s = clock_now_s(tuning->plan.context.clock);
}

double tuning_spent_s(const struct tuning *tuning)
{
    return tuning->spent_s + clock_now_s(tuning->plan.context.clock) - tuning->step_at_s;
}

void tuning_stop_clock(struct tuning *tuning)
{
    tuning->spent_s = tuning_spent_s(tuning);
}

struct deadline tuning_deadline(const struct tuning *tuning, double share)
{
    return (struct deadline){tuning->step_at_s + share * tuning->plan.budget_s - tuning->spent_s,
                             tuning->plan.cancel};
}

double tuning_leader_us(const struct tuning *tuning)
{
    double leader_us = INFINITY;
    for (size_t i = 0; i < tuning->subspaces.count; i++)
        leader_us = fmin(leader_us, tuning->subspaces.items[i].best_us);
    return leader_us;
}

bool tuning_locate(const struct tuning *tuning, const struct candidate *candidate,
                   struct proposal *proposal)
{
    for (proposal->subspace = 0; proposal->subspace < tuning->subspaces.count;
         proposal->subspace++) {
        const struct kernel_space *space = tuning->subspaces.items[proposal->subspace].space;
        if (space->kernel == candidate->kernel &&
            kernel_space_find(space, &candidate->config, &proposal->point))
            return true;
    }
    return false;
}

bool tuning_nearest_point(const struct tuning *tuning, const struct candidate *candidate,
                          struct proposal *proposal)
{
    size_t fewest_moves = SIZE_MAX;
    for (size_t i = 0; i < tuning->subspaces.count; i++) {
        const struct kernel_space *space = tuning->subspaces.items[i].space;
        struct point point = space->default_point;
        size_t moves = 0;
        for (size_t knob = 0;
             space->kernel == candidate->kernel && knob < space->kernel->knob_count; knob++) {
            const struct value *value =
                config_get(&candidate->config, space->kernel->knobs[knob].name);
            const struct axis *axis = &space->space.axes[knob];
            point.at[knob] = value ? axis_nearest(axis, value) : point.at[knob];
            moves += !value || !value_equal(value, &axis->values[point.at[knob]]);
        }
        if (space->kernel == candidate->kernel && moves < fewest_moves) {
            fewest_moves = moves;
            proposal->subspace = i;
            proposal->point = point;
        }
    }
    return fewest_moves < SIZE_MAX;
}

/* The fastest attempt that passed, and that is like none of the first `count` leaders: of another
 * kernel or number of threads if `wants_new_kind`, and otherwise just another candidate. */
static const struct attempt *next_leader(const struct tuning *tuning,
                                         const struct candidate *leaders, size_t count,
                                         bool wants_new_kind)
{
    const struct attempt *best = NULL;
    for (size_t i = 0; i < tuning->attempt_count; i++) {
        const struct attempt *each = &tuning->attempts[i];
        if (each->status != TRIAL_OK || (best && each->proposal.time_us >= best->proposal.time_us))
            continue;
        struct candidate own = tuning_candidate(tuning, &each->proposal);
        bool is_new = true;
        for (const struct candidate *leader = leaders; is_new && leader < leaders + count; leader++)
            is_new = wants_new_kind ? leader->kernel != own.kernel ||
                                          candidate_threads(leader, 0) != candidate_threads(&own, 0)
                                    : !candidate_equal(leader, &own);
        best = is_new ? each : best;
    }
    return best;
}

size_t tuning_leaders(const struct tuning *tuning, struct candidate *leaders, size_t most)
{
    size_t count = 0;
    double own_us = INFINITY; /* of the best that is not a library, which may be far ahead of all */
    for (int wants_new_kind = 1; wants_new_kind >= 0; wants_new_kind--) {
        const struct attempt *next = NULL;
        while (count < most && (next = next_leader(tuning, leaders, count, wants_new_kind)) &&
               next->proposal.time_us < leading_margin * own_us) {
            leaders[count] = tuning_candidate(tuning, &next->proposal);
            own_us =
                leaders[count++].kernel->library ? own_us : fmin(own_us, next->proposal.time_us);
        }
    }
    return count;
}

struct candidate tuning_candidate(const struct tuning *tuning, const struct proposal *proposal)
{
    struct candidate candidate;
    kernel_space_candidate(tuning->subspaces.items[proposal->subspace].space, &proposal->point,
                           &candidate);
    return candidate;
}

struct proposal tuning_default(const struct tuning *tuning, size_t subspace)
{
    return (struct proposal){subspace,
                             .point = tuning->subspaces.items[subspace].space->default_point};
}

struct attempt *tuning_attempt(const struct tuning *tuning, const struct proposal *proposal)
{
    for (size_t i = 0; i < tuning->attempt_count; i++)
        if (tuning->attempts[i].proposal.subspace == proposal->subspace &&
            point_equal(&tuning->attempts[i].proposal.point, &proposal->point))
            return &tuning->attempts[i];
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

bool tuning_count(struct tuning *tuning, const struct verdict *verdict, struct error *error)
{
    const char *message = verdict->message;
    tuning->counts[verdict->status]++;
    struct cause *cause = tuning->causes[verdict->status], *end = cause + MAX_CAUSES;
    while (cause < end && cause->count && !differ_only_in_numbers(cause->first_message, message))
        cause++;
    if (cause == end)
        return true;
    if (!cause->count && !(cause->first_message = arena_text(&tuning->arena, message, error)))
        return false;
    cause->count++;
    return true;
}

bool tuning_add_attempt(struct tuning *tuning, const struct attempt *attempt, struct error *error)
{
    if (!array_append(&tuning->attempts, &tuning->attempt_count, *attempt, error))
        return false;
    struct subspace *subspace = &tuning->subspaces.items[attempt->proposal.subspace];
    if (attempt->status == TRIAL_OK && attempt->time_us.median < subspace->best_us) {
        subspace->best_us = attempt->time_us.median;
        subspace->check_s = attempt->check_s;
    }
    return true;
}

static void note_slow_call(struct tuning *tuning, const struct kernel *kernel, double call_s)
{
    if (calls_in_ample_budget * call_s <= tuning->plan.budget_s ||
        (tuning->slow_kernel && call_s >= tuning->slow_call_s))
        return;
    if (!tuning->slow_kernel || call_s < marked_gain * tuning->slow_call_s)
        tuning->slow_improved_at_s = tuning_spent_s(tuning);
    tuning->slow_kernel = kernel;
    tuning->slow_call_s = call_s;
}

bool tuning_budget_is_too_short(const struct tuning *tuning)
{
    const struct tuning_plan *plan = &tuning->plan;
    if (!tuning->slow_kernel || isfinite(tuning_leader_us(tuning)) || plan->strategy->lists_space)
        return false;
    for (size_t i = 0; i < tuning->subspaces.count; i++) {
        struct proposal proposal = tuning_default(tuning, i);
        if (!tuning_attempt(tuning, &proposal))
            return false;
    }
    return tuning_spent_s(tuning) - tuning->slow_improved_at_s >
           fmin(patience_share * plan->budget_s, most_patience_s);
}

bool tuning_record(struct tuning *tuning, struct trial *trial, struct error *error)
{
    trial->spent_s = tuning_spent_s(tuning);
    if (trial->verdict.status != TRIAL_OK)
        trial->time_us = estimate_exact(NAN);
    if (trial->verdict.status == TRIAL_SKIPPED)
        note_slow_call(tuning, trial->candidate.kernel, trial->verdict.slow_call_s);
    return tuning_count(tuning, &trial->verdict, error) &&
           tuning->plan.record(tuning->plan.record_context, trial, error);
}

bool tuning_overturn(struct tuning *tuning, struct attempt *attempt, const struct verdict *verdict,
                     struct error *error)
{
    struct trial trial = {tuning_candidate(tuning, &attempt->proposal), .verdict = *verdict};
    tuning->counts[attempt->status]--;
    attempt->status = verdict->status;
    return tuning_record(tuning, &trial, error);
}

/* Rounds up to two significant digits. */
static double rounded_up(double number)
{
    double unit = pow(10, floor(log10(number)) - 1);
    return ceil(number / unit) * unit;
}

static void append_advice(const struct tuning *tuning, char *text, size_t size)
{
    double call_s = tuning->slow_call_s;
    text_append(text, size,
                "a call would take about %s with %s, the fastest that was tried, and the budget of "
                "%g s cannot hold the calls that checking and timing need: set budget_s to %g",
                text_duration(call_s * 1e6).text, tuning->slow_kernel->name, tuning->plan.budget_s,
                rounded_up(calls_in_ample_budget * call_s));
    if (calls_in_tight_timeout * call_s > tuning->plan.context.task.timeout_s)
        text_append(text, size, " and timeout_s to %g",
                    rounded_up(calls_in_ample_timeout * call_s));
}

const char *tuning_explain_no_winner(struct tuning *tuning, struct error *error)
{
    size_t total = 0;
    enum trial_status commonest = TRIAL_WRONG;
    for (enum trial_status status = TRIAL_WRONG; status < TRIAL_STATUS_COUNT; status++) {
        total += tuning->counts[status];
        if (tuning->counts[status] > tuning->counts[commonest])
            commonest = status;
    }
    if (tuning->counts[TRIAL_OK] > 0)
        return "no time was left for a winner's further checks: raise budget_s";
    if (total == 0)
        return "no candidate was tried before the job ended";
    const struct cause *causes = tuning->causes[commonest], *cause = causes;
    for (size_t i = 1; i < MAX_CAUSES; i++)
        if (causes[i].count > cause->count)
            cause = &causes[i];
    char failures[1200] = "", text[1600];
    if (commonest != TRIAL_SKIPPED || !tuning->slow_kernel)
        text_format(failures, sizeof failures, "; %zu of %zu ended as %s, %zu of them with: %s",
                    tuning->counts[commonest], total, trial_status_names[commonest], cause->count,
                    cause->first_message);
    text_format(text, sizeof text, "no candidate passed%s%s", failures,
                tuning->slow_kernel ? "; " : "");
    if (tuning->slow_kernel)
        append_advice(tuning, text, sizeof text);
    return arena_text(&tuning->arena, text, error);
}

void tuning_advise(const struct tuning *tuning, char *text, size_t size)
{
    /* A build that is quicker than this is not what holds a search back. */
    static const double long_build_s = 5;
    double build_s = tuning->longest_build_s;
    *text = '\0';
    if (build_s > fmax(long_build_s, tuning->plan.budget_s))
        text_format(text, size,
                    "a build took %.0f s, and the budget of %g s is too short for one, so few "
                    "configs were tried. Builds are kept: ask again, or set budget_s to %g",
                    build_s, tuning->plan.budget_s, rounded_up(8 * build_s));
}
