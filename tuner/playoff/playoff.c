#include "tuner/playoff/playoff.h"

#include <math.h>

#include "tuner/playoff/finalist_checks.h"
#include "tuner/playoff/playoff_state.h"

/* The play-off aims to end when this share of the budget is spent, and is cut off at the second. */
static const double aim_share = 0.98, limit_share = 1.04;
/* When the search ends early, the play-off aims to take no more than `usual_playoff_s`. Long calls
 * need more, so it may take this share of the budget or, with no budget, the time of this many
 * calls of the leader. */
static const double usual_playoff_s = 5, playoff_share = 0.25, unbudgeted_calls = 20;
/* It gets this long even when the budget is spent, as nothing can win before it has been checked on
 * other shapes. */
static const double least_playoff_s = 0.1;
/* In a second, a call of some microseconds is made often enough to show a race of one in 50,000. A
 * short budget can spare only the given share of itself for that. */
static const double longest_confirming_s = 1, confirming_share = 0.05;
/* A finalist that is not the winner is less likely to be used, so it gets this share of that time.
 * None gets more than the second share of what is left, so that the next has some too. */
static const double runner_up_share = 0.25, share_of_time_left = 0.5;

/* The time to spend on looking for a finalist's rare faults. */
static double confirming_s(const struct playoff *playoff, bool is_winner)
{
    double left_s = playoff->deadline.at_s - playoff_now_s(playoff);
    double most_s = fmin(longest_confirming_s, confirming_share * playoff->tuning->plan.budget_s);
    return fmin(is_winner ? most_s : most_s * runner_up_share, left_s * share_of_time_left);
}

/* A kernel may go wrong only after many calls, so each finalist that is about to be reported or
 * stored is checked once more. Returns true as soon as one fails. */
static bool confirming_finds_failure(struct playoff *playoff, const struct outcome *outcome)
{
    const struct trial_context *context = playoff->context;
    size_t reported = outcome->kernel_count;
    for (size_t i = 0; i < reported + outcome->standing_count && !playoff->faulted; i++) {
        const struct finalist *listed =
            i < reported ? outcome->kernels[i] : outcome->standings[i - reported].measured;
        if (!listed || listed->confirmed || listed->samples == 0 ||
            deadline_passed(&playoff->deadline, playoff_now_s(playoff) + listed->check_s))
            continue;
        struct finalist *finalist = playoff_find(playoff, &listed->candidate);
        struct verdict verdict;
        finalist->confirmed = true;
        playoff->faulted = !finalist_confirm(context, &finalist->candidate, finalist->trial_us,
                                             confirming_s(playoff, listed == outcome->best),
                                             &playoff->deadline, &verdict, playoff->error);
        if (!playoff->faulted && !playoff_note_verdict(playoff, finalist, &verdict) &&
            finalist->failed)
            return true;
    }
    return false;
}

bool playoff_run(struct tuning *tuning, const struct incumbent *incumbents, size_t count,
                 struct outcome *outcome, struct error *error)
{
    *outcome = (struct outcome){0};
    tuning_start_clock(tuning);
    double budget_s = tuning->plan.budget_s, began_s = tuning->step_at_s;
    double for_long_calls_s =
        isfinite(budget_s) ? playoff_share * budget_s
                           : unbudgeted_calls * 1e-6 *
                                 trial_call_us(&tuning->plan.context, tuning_leader_us(tuning));
    struct playoff playoff = {.tuning = tuning,
                              .context = &tuning->plan.context,
                              .incumbents = incumbents,
                              .incumbent_count = count,
                              .aim_at_s = fmin(tuning_deadline(tuning, aim_share).at_s,
                                               began_s + fmax(usual_playoff_s, for_long_calls_s)),
                              .deadline = tuning_deadline(tuning, limit_share),
                              .error = error};
    playoff.deadline.at_s = fmax(playoff.deadline.at_s, began_s + least_playoff_s);

    if (!playoff_select_entrants(&playoff) ||
        (!deadline_cancelled(&playoff.deadline) && !playoff_play_rounds(&playoff)))
        return false;
    do {
        if (!playoff_rank(&playoff, outcome))
            return false;
    } while (confirming_finds_failure(&playoff, outcome));
    if (playoff.faulted)
        return false;
    tuning_stop_clock(tuning);

    outcome->changes_winners = !deadline_cancelled(&playoff.deadline);
    if (!outcome->changes_winners && outcome->best)
        outcome->noise = "the job was cancelled before its play-off was over";
    memcpy(outcome->counts, tuning->counts, sizeof outcome->counts);
    outcome->elapsed_s = tuning->spent_s + tuning->overrun_s;
    tuning_advise(tuning, outcome->advice, sizeof outcome->advice);
    if (!outcome->best)
        outcome->message = tuning_explain_no_winner(tuning, error);
    return outcome->best || outcome->message;
}
