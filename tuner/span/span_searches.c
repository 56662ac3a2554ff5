/* The two stages of a span's tuning that search single shapes: the first, which finds the
 * candidates, and the last, which finds what the selector loses against a shape's own winner. */
#include <math.h>
#include <sys/param.h>

#include "tuner/span/span_state.h"
#include "tuner/tuning/tuning_state.h"

enum { MOST_FROM_A_MEDOID = 10, OWN_LEADERS = 3, TEST_ROUNDS = 11 };

/* A held-out shape's search gets this share of the shape's time, and its race the rest. */
static const double own_search_share = 0.75;
/* That race gets at least this share of the whole budget. */
static const double least_race_share = 0.005;

/* A search of a medoid has only the kernels that serve the whole span. One of a held-out shape has
 * the others, or the same if there are none, and builds them for that shape. */
static size_t list_kernels(struct span_tuning *tuning, const struct span_row *row,
                           bool wants_general)
{
    const struct tuning_plan *plan = &tuning->plan.tuning;
    size_t count = 0;
    for (size_t i = 0; i < plan->kernel_count; i++) {
        const struct kernel *kernel = plan->kernels[i];
        bool is_wanted = !row->is_held_out
                             ? span_takes_kernel(&tuning->table.span, kernel)
                             : !kernel->library && (wants_general || !kernel->is_for_spans);
        if (is_wanted &&
            (wants_general || kernel_is_meant_for(kernel, &row->shape, &plan->context.facts)))
            tuning->kernels[count++] = kernel;
    }
    return count;
}

static bool open_search(struct span_tuning *tuning, const struct span_row *row, double for_s,
                        struct error *error)
{
    struct tuning_plan plan = tuning->plan.tuning;
    plan.kernels = tuning->kernels;
    if (!(plan.kernel_count = list_kernels(tuning, row, false)))
        plan.kernel_count = list_kernels(tuning, row, true);
    plan.budget_s = fmax(for_s, 0.001) / SEARCH_SHARE;
    if (!span_move_to(tuning, row, &plan.context, error))
        return false;
    if (row->is_held_out)
        plan.context.task.problem.varying = 0;
    return (tuning->search = tuning_create(&plan, error)) &&
           tuning->plan.move_to(plan.record_context, &row->shape,
                                (size_t)(row - tuning->table.rows), tuning->search, error);
}

/* Makes a step of the search in hand, and sets `has_ended` after its last. */
static bool step_search(struct span_tuning *tuning, struct span_row *row, bool *has_ended,
                        struct error *error)
{
    enum tuning_step step = tuning_step(tuning->search, error);
    *has_ended = step != TUNING_GOES_ON;
    return step != TUNING_FAILED || span_mark_unusable(tuning, row, error);
}

static void close_search(struct span_tuning *tuning)
{
    tuning_free(tuning->search);
    tuning->search = NULL;
}

/* A medoid's share of the time goes by the square root of its weight, as a search gains less the
 * longer it runs. */
static double medoid_time_s(const struct span_tuning *tuning)
{
    double weights = 0, left_s = span_time_left_s(tuning, SEARCHED_SHARE);
    if (!tuning->eligible) /* Until a candidate has passed, the later stages need no time. */
        left_s = fmax(left_s, span_time_left_s(tuning, 1) / 2);
    for (size_t i = tuning->next_medoid; i < tuning->medoid_count; i++)
        weights += sqrt(tuning->medoid_shares[i]) + 1e-9;
    return left_s * (sqrt(tuning->medoid_shares[tuning->next_medoid]) + 1e-9) / weights;
}

static bool take_leaders(struct span_tuning *tuning, struct error *error)
{
    struct candidate leaders[MOST_FROM_A_MEDOID];
    size_t room =
        (MAX_COLUMNS - tuning->table.column_count) / (tuning->medoid_count - tuning->next_medoid);
    size_t count = tuning_leaders(tuning->search, leaders, LENGTH(leaders));
    for (size_t i = 0, before = tuning->table.column_count;
         i < count && tuning->table.column_count - before < MIN(room, MOST_FROM_A_MEDOID / 2);
         i++) {
        size_t column = span_add_column(tuning, &leaders[i]);
        tuning->eligible |= column < MAX_COLUMNS ? column_bit(column) : 0;
    }
    if (count > 0 || tuning->outcome.message)
        return true;
    const char *why = tuning_explain_no_winner(tuning->search, error);
    return why && (tuning->outcome.message = arena_text(&tuning->arena, why, error));
}

/* A medoid that was drawn may be a shape that no kernel takes, so the request's own shapes are the
 * last resort. */
bool span_search_medoids(struct span_tuning *tuning, struct error *error)
{
    bool is_late = span_time_left_s(tuning, tuning->eligible ? SEARCHED_SHARE : 1) <= 0;
    if (!tuning->search &&
        (tuning->next_medoid == tuning->medoid_count || (is_late && tuning->next_medoid > 0))) {
        size_t *last = &tuning->medoids[tuning->medoid_count - 1];
        if (tuning->eligible || *last == 0 || is_late) {
            tuning->stage = tuning->eligible ? span_screen : NULL;
            return true;
        }
        *last = 0;
        tuning->next_medoid--;
    }
    struct span_row *row = &tuning->table.rows[tuning->medoids[tuning->next_medoid]];
    bool has_ended = false;
    if ((!tuning->search && !open_search(tuning, row, medoid_time_s(tuning), error)) ||
        !step_search(tuning, row, &has_ended, error))
        return false;
    if (!has_ended)
        return true;
    bool ok = take_leaders(tuning, error);
    close_search(tuning);
    tuning->next_medoid++;
    return ok;
}

/* The first racer is the selector's pick. If it fails here, it is given up like any other. */
static bool race_own_winners(struct span_tuning *tuning, struct span_row *row, size_t pick,
                             double for_s, struct error *error)
{
    struct span_outcome *outcome = &tuning->outcome;
    struct candidate leaders[OWN_LEADERS];
    struct racer *racers = tuning->racers;
    size_t count = tuning_leaders(tuning->search, leaders, OWN_LEADERS);
    racers[0] = (struct racer){.trial.candidate = tuning->table.candidates[pick],
                               .varying = row->shape.varying,
                               .needs_check = true};
    for (size_t i = 0; i < count; i++)
        racers[i + 1] = (struct racer){.trial.candidate = leaders[i]};
    if (!span_race(tuning, row, count + 1, (struct check){.kind = CHECK_ALL_ROUNDS}, TEST_ROUNDS,
                   for_s, error))
        return false;
    enum trial_status status = racers->trial.verdict.status;
    if (row->is_unusable || status == TRIAL_SKIPPED || (status == TRIAL_OK && count == 0))
        return true;
    if (status != TRIAL_OK) {
        tuning->failed |= column_bit(pick);
        tuning->stage = span_confirm_chosen;
        return true;
    }
    double loss = 0;
    for (size_t i = 1; i <= count; i++)
        if (racers[i].trial.verdict.status == TRIAL_OK)
            loss = fmax(loss, 1 - estimate_ratio(racers[i].times_us, racers->times_us,
                                                 MIN(racers[i].samples, racers->samples))
                                      .median);
    double earlier = outcome->tested_count ? outcome->mean_loss * (double)outcome->tested_count : 0;
    outcome->mean_loss = (earlier + loss) / (double)++outcome->tested_count;
    if (outcome->tested_count == 1 || loss > outcome->worst_loss) {
        outcome->worst_loss = loss;
        outcome->worst_shape = &row->shape;
    }
    return true;
}

bool span_test_selector(struct span_tuning *tuning, struct error *error)
{
    const struct span_table *table = &tuning->table;
    size_t first = tuning->plan.shape_count + tuning->next_held_out, end = first;
    while (end < table->row_count && table->rows[end].is_held_out)
        end++;
    double left_s = span_time_left_s(tuning, TESTED_SHARE);
    if (first == end || (!tuning->search && left_s <= 0)) {
        tuning->stage = NULL;
        return true;
    }
    struct span_row *row = &table->rows[first];
    size_t pick = span_table_pick(row, &tuning->outcome.selector, tuning->outcome.columns,
                                  span_table_own(table));
    double for_s = left_s / (double)(end - first);
    bool has_ended = pick == MAX_COLUMNS;
    if (!has_ended &&
        ((!tuning->search && !open_search(tuning, row, own_search_share * for_s, error)) ||
         !step_search(tuning, row, &has_ended, error)))
        return false;
    if (!has_ended)
        return true;
    bool ok = pick == MAX_COLUMNS || row->is_unusable ||
              race_own_winners(tuning, row, pick,
                               fmax(for_s, least_race_share * tuning->plan.tuning.budget_s), error);
    close_search(tuning);
    tuning->next_held_out++;
    return ok;
}
