/* The stages of a span's tuning that fill in its table: the screening of all candidates, the checks
 * of the chosen ones, and their timing on many shapes. */
#include <math.h>

#include "tuner/playoff/finalist_checks.h"
#include "tuner/span/span_state.h"

enum { SCREENING_ROUNDS = 3, FITTING_ROUNDS = 5, MOST_FITTING_ROUNDS = 15 };
/* A race takes no more rounds than leave a stage the time for this many. */
enum { LEAST_SHAPES = 32 };

/* If every shape can have this long, the races take more rounds. */
static const double ample_race_s = 0.1;

/* A chosen candidate's calls are repeated for this share of the budget, to find races. */
static const double confirming_share = 0.002;
/* Noise makes the best of many look better than it is. So the stored selector stays unless the new
 * one's mean loss is lower by incumbent_margin + incumbent_margin_of_a_row / shapes. */
static const double incumbent_margin = 0.01, incumbent_margin_of_a_row = 0.3;

/* Races the legal ones of some columns on a row. Their times replace any earlier ones. */
static bool race_columns(struct span_tuning *tuning, struct span_row *row, column_set columns,
                         const struct check *check, size_t rounds, double for_s,
                         struct error *error)
{
    size_t count = 0;
    double started_s = span_time_left_s(tuning, 1);
    columns &= row->legal & ~tuning->failed;
    for (column_set left = columns; left; left &= left - 1)
        tuning->racers[count++] =
            (struct racer){.trial.candidate = tuning->table.candidates[__builtin_ctzll(left)],
                           .varying = row->shape.varying,
                           .needs_check = check != NULL};
    if (count == 0)
        return true;
    if (!span_race(tuning, row, count, check ? *check : (struct check){0}, rounds, for_s, error))
        return false;
    for (const struct racer *racer = tuning->racers; columns && !row->is_unusable;
         columns &= columns - 1, racer++) {
        size_t column = (size_t)__builtin_ctzll(columns);
        enum trial_status status = racer->trial.verdict.status;
        row->time_us[column] = racer->trial.time_us;
        row->samples[column] = (uint16_t)racer->samples;
        row->timed =
            status == TRIAL_OK ? row->timed | column_bit(column) : row->timed & ~column_bit(column);
        tuning->failed |= status == TRIAL_OK ? 0 : column_bit(column);
    }
    double took_s = (started_s - span_time_left_s(tuning, 1)) / (double)count;
    double per_effort = took_s / problem_effort(&row->shape);
    if (tuning->race_s_per_effort == 0 || per_effort < tuning->race_s_per_effort)
        tuning->race_s_per_effort = per_effort;
    return true;
}

/* The next row that has a legal one of the columns, and whose race is likely to end in time. */
static struct span_row *next_row(struct span_tuning *tuning, column_set columns, double left_s)
{
    while (tuning->next_in_order < tuning->order_count) {
        struct span_row *row = &tuning->table.rows[tuning->order[tuning->next_in_order++]];
        double race_s =
            tuning->race_s_per_effort * problem_effort(&row->shape) * __builtin_popcountll(columns);
        if (!row->is_unusable && row->legal & columns && race_s < left_s)
            return row;
    }
    return NULL;
}

static size_t count_timed(const struct span_tuning *tuning, column_set columns)
{
    size_t count = 0;
    for (size_t i = 0; i < tuning->table.row_count; i++)
        count += span_row_is_timed(&tuning->table.rows[i], columns);
    return count;
}

/* The medoids come first, as each has candidates that won there. A screening only nominates, so it
 * checks nothing: every candidate has passed a trial, and the chosen are checked on each shape. */
bool span_screen(struct span_tuning *tuning, struct error *error)
{
    column_set all =
        (~(column_set)0 >> (MAX_COLUMNS - tuning->table.column_count)) & ~tuning->failed;
    size_t screened = count_timed(tuning, all);
    double left_s = span_time_left_s(tuning, SCREENED_SHARE);
    struct span_row *row = NULL;
    if (tuning->next_medoid > 0 && (left_s > 0 || screened == 0))
        row = &tuning->table.rows[tuning->medoids[--tuning->next_medoid]];
    else if (__builtin_popcountll(all) > 1 || screened == 0)
        row = next_row(tuning, all, screened ? left_s : (double)INFINITY);
    if (!row) {
        tuning->stage = span_confirm_chosen;
        return true;
    }
    return row->is_unusable || row->timed ||
           race_columns(tuning, row, all, NULL, SCREENING_ROUNDS, left_s / LEAST_SHAPES, error);
}

/* The row on which a candidate's calls were shortest, though not so short that threads stay idle.
 */
static const struct span_row *row_for_checks(const struct span_table *table, size_t column)
{
    static const double ample_call_us = 100;
    const struct span_row *best = NULL;
    for (const struct span_row *row = table->rows; row < table->rows + table->row_count; row++)
        if (row->timed & column_bit(column) &&
            (!best || fabs(log(row->time_us[column].median / ample_call_us)) <
                          fabs(log(best->time_us[column].median / ample_call_us))))
            best = row;
    return best;
}

static bool confirm(struct span_tuning *tuning, size_t column, struct error *error)
{
    const struct tuning_plan *plan = &tuning->plan.tuning;
    const struct span_row *row = row_for_checks(&tuning->table, column);
    struct deadline deadline = {INFINITY, plan->cancel};
    struct trial trial = {tuning->table.candidates[column], .time_us = estimate_exact(NAN)};
    struct verdict *verdict = &trial.verdict;
    struct trial_context context;
    if (!row) { /* It was chosen for shapes that no other takes, and that the screening did not
                   reach. */
        struct span_row *legal = tuning->table.rows, *end = legal + tuning->table.row_count;
        while (legal < end &&
               (legal->is_unusable || legal->is_held_out || !(legal->legal & column_bit(column))))
            legal++;
        tuning->failed |= legal == end ? column_bit(column) : 0;
        return legal == end || race_columns(tuning, legal, column_bit(column), NULL, 1, 0, error);
    }
    double call_us = row->time_us[column].median;
    const struct failure_log *failures = plan->context.task.failures;
    bool ok =
        span_move_to(tuning, row, &context, error) &&
        finalist_check_edge_cases(&context, &trial.candidate, call_us, &deadline, verdict, error) &&
        (verdict->status != TRIAL_OK ||
         finalist_confirm(&context, &trial.candidate, call_us,
                          fmin(1, confirming_share * plan->budget_s), &deadline, verdict, error)) &&
        (verdict->status != TRIAL_OK || !failures ||
         failures->review(failures->self, &trial.candidate, verdict, error));
    *(ok && verdict->status == TRIAL_OK ? &tuning->confirmed : &tuning->failed) |=
        column_bit(column);
    trial.spent_s = -span_time_left_s(tuning, 0);
    if (!ok || verdict->status == TRIAL_OK || verdict->status == TRIAL_SKIPPED)
        return ok;
    return (tuning->outcome.message = arena_text(&tuning->arena, verdict->message, error)) &&
           plan->record(plan->record_context, &trial, error);
}

/* The incumbent's candidates are kept if they do about as well, so that answers seldom change. */
static column_set choose(const struct span_tuning *tuning)
{
    const struct selector *incumbent = tuning->plan.incumbent;
    column_set among = tuning->eligible & ~tuning->failed, stored = 0;
    column_set chosen = span_table_choose(&tuning->table, among),
               own = among & span_table_own(&tuning->table);
    for (size_t i = 0; incumbent && i < incumbent->candidate_count; i++)
        stored |= tuning->incumbent_columns[i] < MAX_COLUMNS
                      ? column_bit(tuning->incumbent_columns[i]) & among
                      : 0;
    bool stays = stored &&
                 span_table_loss(&tuning->table, stored, among) <
                     span_table_loss(&tuning->table, chosen, among) + incumbent_margin &&
                 span_table_loss(&tuning->table, stored & own, own) <
                     span_table_loss(&tuning->table, chosen & own, own) + incumbent_margin;
    return stays ? stored : chosen;
}

bool span_confirm_chosen(struct span_tuning *tuning, struct error *error)
{
    if (!tuning->chosen || tuning->chosen & tuning->failed)
        tuning->chosen = choose(tuning);
    column_set unconfirmed = tuning->chosen & ~tuning->confirmed;
    if (unconfirmed)
        return confirm(tuning, (size_t)__builtin_ctzll(unconfirmed), error);
    tuning->outcome.selector = (struct selector){0};
    tuning->next_in_order = 0;
    tuning->race_s_per_effort = 0;
    tuning->stage = tuning->chosen ? span_time_chosen : NULL;
    return true;
}

/* A selector's mean loss against the best of the rows that have timed the incumbent's candidates.
 */
static double loss_beside_incumbent(const struct span_tuning *tuning,
                                    const struct selector *selector, const size_t *columns,
                                    size_t *count)
{
    column_set all = tuning->chosen;
    double loss = 0, weight = 0;
    for (size_t i = 0; i < tuning->plan.incumbent->candidate_count; i++)
        all |= tuning->incumbent_columns[i] < MAX_COLUMNS ? column_bit(tuning->incumbent_columns[i])
                                                          : 0;
    *count = 0;
    for (const struct span_row *row = tuning->table.rows;
         row < tuning->table.rows + tuning->table.row_count; row++) {
        if (!span_row_is_timed(row, all))
            continue;
        size_t pick = span_table_pick(row, selector, columns, all);
        loss +=
            row->weight *
            (pick < MAX_COLUMNS ? row->time_us[pick].median / span_row_best_us(row, all) - 1 : 1);
        weight += row->weight;
        ++*count;
    }
    return weight > 0 ? loss / weight : 0;
}

/* A selector that was fitted to many more shapes need only be no worse. */
static bool beats_incumbent(const struct span_tuning *tuning)
{
    const struct selector *incumbent = tuning->plan.incumbent;
    const struct span_outcome *outcome = &tuning->outcome;
    size_t count = 0;
    for (size_t i = 0; incumbent && i < incumbent->candidate_count; i++)
        if (tuning->incumbent_columns[i] == MAX_COLUMNS ||
            tuning->failed & column_bit(tuning->incumbent_columns[i]))
            return true;
    if (!incumbent)
        return true;
    double gain = loss_beside_incumbent(tuning, incumbent, tuning->incumbent_columns, &count) -
                  loss_beside_incumbent(tuning, &outcome->selector, outcome->columns, &count);
    if (outcome->selector.timing_count > 2 * incumbent->timing_count)
        return gain > -incumbent_margin;
    return gain > incumbent_margin + incumbent_margin_of_a_row / ((double)count + 1e-9);
}

static bool fit_selector(struct span_tuning *tuning, struct error *error)
{
    struct span_outcome *outcome = &tuning->outcome;
    outcome->fitted_count = count_timed(tuning, tuning->chosen);
    tuning->stage = outcome->fitted_count ? span_test_selector : NULL;
    if (!outcome->fitted_count)
        return true;
    if (!span_table_fit(&tuning->table, tuning->chosen, &tuning->arena, &outcome->selector,
                        outcome->columns, error))
        return false;
    outcome->message = NULL;
    outcome->beats_incumbent = beats_incumbent(tuning);
    if (tuning->disturbed_samples > tuning->samples / 2)
        outcome->noise = "another process was using the device, or its clock was unsteady or slow";
    return true;
}

/* From shape to shape the check takes turns among those for a finalist's edges, so that each of a
 * candidate's remainders is likely to meet them all. */
bool span_time_chosen(struct span_tuning *tuning, struct error *error)
{
    static const struct check checks[] = {
        {CHECK_FIRST_ROUND, .position = POSITION_PAGE_END},
        {CHECK_FIRST_ROUND, .awkward = true, .position = POSITION_MISALIGNED},
    };
    if (tuning->chosen & tuning->failed) {
        tuning->stage = span_confirm_chosen;
        return true;
    }
    double left_s = span_time_left_s(tuning, FITTED_SHARE);
    bool is_first = tuning->next_in_order == 0;
    struct span_row *row = next_row(tuning, tuning->chosen, is_first ? (double)INFINITY : left_s);
    if (!row)
        return fit_selector(tuning, error);
    /* A library is not held to the ends of pages, as in a finalist's checks. */
    bool is_awkward = tuning->chosen & ~span_table_own(&tuning->table) || tuning->next_in_order % 2;
    double share_s = left_s / (double)(tuning->order_count - tuning->next_in_order + 1);
    bool has_ample_time = share_s > ample_race_s;
    return race_columns(tuning, row, tuning->chosen, &checks[is_awkward],
                        has_ample_time ? MOST_FITTING_ROUNDS : FITTING_ROUNDS,
                        has_ample_time ? share_s : fmax(share_s, left_s / LEAST_SHAPES), error);
}
