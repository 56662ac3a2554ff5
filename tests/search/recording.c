#include "tests/search/recording.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "tuner/base/arena.h"

enum { MAX_COLUMNS = MAX_KNOBS + 1 };

struct cells {
    char *text[MAX_COLUMNS];
    size_t count; /* may be more than were kept */
    bool blank;
};

static char *unquote(char *cell)
{
    cell = text_trim(cell);
    size_t length = strlen(cell);
    if (length < 2 || cell[0] != '"' || cell[length - 1] != '"')
        return cell;
    cell[length - 1] = '\0';
    return text_trim(cell + 1);
}

/* No number or name holds a comma, so quotes cannot hide one. */
static struct cells split(char *line)
{
    struct cells cells = {.blank = true};
    for (char *cell; (cell = strsep(&line, ",")); cells.count++) {
        cell = unquote(cell);
        cells.blank &= *cell == '\0';
        if (cells.count < MAX_COLUMNS)
            cells.text[cells.count] = cell;
    }
    return cells;
}

static bool read_header(struct recording *recording, const struct cells *cells, struct error *error)
{
    if (cells->count > MAX_COLUMNS)
        return fail(error, ERROR_LIMIT, NULL, "there are more than %d knobs", MAX_KNOBS);
    if (cells->count < 2 || strcasecmp(cells->text[cells->count - 1], "time_us") != 0)
        return fail(error, ERROR_INVALID, NULL,
                    "the header must name the knobs and then time_us, with commas between them, "
                    "but it ends with \"%.60s\"",
                    cells->text[cells->count - 1]);
    recording->space.axis_count = cells->count - 1;
    return true;
}

static bool parse_value(const char *text, struct value *value, struct error *error)
{
    *value = (struct value){0};
    if (text_is_name(text))
        return text_copy(value->name, sizeof value->name, text);
    char *end = NULL;
    errno = 0;
    value->number = strtoll(text, &end, 10);
    bool has_digits = end > text;
    if (*end == '.')
        end += 1 + strspn(end + 1, "0");
    if (!has_digits || *end || errno)
        return fail(error, ERROR_INVALID, NULL,
                    "a knob's value must be an integer or a name, not \"%.60s\"", text);
    return true;
}

static bool read_value(struct recording *recording, size_t index, const char *text, uint16_t *at,
                       struct error *error)
{
    struct axis *axis = &recording->space.axes[index];
    struct value value;
    if (!parse_value(text, &value, error))
        return false;
    for (*at = 0; *at < axis->count; ++*at)
        if (value_equal(&axis->values[*at], &value))
            return true;
    if (axis->count == MAX_KNOB_VALUES)
        return fail(error, ERROR_LIMIT, NULL, "a knob has more than %d values", MAX_KNOB_VALUES);
    if (!array_append(&recording->values[index], &axis->count, value, error))
        return false;
    axis->values = recording->values[index];
    return true;
}

static bool parse_time(const char *text, double *time_us, struct error *error)
{
    char *end = NULL;
    *time_us = *text ? strtod(text, &end) : INFINITY;
    if (end && (*end || !isfinite(*time_us) || *time_us <= 0))
        return fail(error, ERROR_INVALID, NULL,
                    "time_us must be a number above 0, or empty for a failure, not \"%.60s\"",
                    text);
    return true;
}

static bool read_row(struct recording *recording, const struct cells *cells, size_t line,
                     struct error *error)
{
    size_t knobs = recording->space.axis_count;
    if (cells->count != knobs + 1)
        return fail(error, ERROR_INVALID, NULL, "the header has %zu columns, but this row has %zu",
                    knobs + 1, cells->count);
    struct recorded_row row = {.index = recording->row_count, .line = line};
    for (size_t axis = 0; axis < knobs; axis++)
        if (!read_value(recording, axis, cells->text[axis], &row.point.at[axis], error) ||
            !point_set_add(&recording->prefixes[axis], &row.point, error))
            return fail_at(error, "column %zu", axis + 1);
    if (!parse_time(cells->text[knobs], &row.time_us, error))
        return false;
    if (!array_reserve(&recording->rows, row.index, error))
        return false;
    recording->rows[recording->row_count++] = row;
    recording->best_us = fmin(recording->best_us, row.time_us);
    return true;
}

static bool read_line(struct recording *recording, char *text, size_t length, size_t line,
                      struct error *error)
{
    if (strlen(text) != length)
        return fail(error, ERROR_INVALID, NULL, "this is not UTF-8 text; save it as such");
    bool has_mark = line == 1 && strncmp(text, "\xef\xbb\xbf", 3) == 0;
    struct cells cells = split(has_mark ? text + 3 : text);
    if (cells.blank)
        return true;
    return recording->space.axis_count == 0 ? read_header(recording, &cells, error)
                                            : read_row(recording, &cells, line, error);
}

static bool read_lines(struct recording *recording, FILE *file, struct error *error)
{
    char *text = NULL;
    size_t capacity = 0;
    size_t line = 0;
    bool good = true;
    for (ssize_t length; good && (length = getline(&text, &capacity, file)) >= 0;)
        good = read_line(recording, text, (size_t)length, ++line, error);
    if (!good)
        error_locate(error, "line %zu", line);
    else if (!feof(file))
        good = fail_errno(error, "cannot read it");
    free(text);
    return good;
}

static int compare_rows(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct point));
}

static bool sort_rows(struct recording *recording, struct error *error)
{
    if (recording->row_count == 0)
        return fail(error, ERROR_INVALID, NULL, "there are no data rows");
    struct recorded_row *rows = recording->rows;
    qsort(rows, recording->row_count, sizeof *rows, compare_rows);
    for (size_t i = 1; i < recording->row_count; i++)
        if (point_equal(&rows[i - 1].point, &rows[i].point))
            return fail(error, ERROR_INVALID, NULL, "lines %zu and %zu have the same config",
                        rows[i - 1].line, rows[i].line);
    return true;
}

static bool has_prefix(void *rules, const struct point *point, size_t axis)
{
    const struct recording *recording = rules;
    struct point prefix = {0};
    memcpy(prefix.at, point->at, (axis + 1) * sizeof *point->at);
    return point_set_has(&recording->prefixes[axis], &prefix);
}

bool recording_read(struct recording *recording, const char *path, struct error *error)
{
    *recording = (struct recording){.space = {.allows = has_prefix, .rules = recording},
                                    .best_us = INFINITY};
    FILE *file = fopen(path, "r");
    if (!file)
        return fail_errno(error, "cannot open %s", path);
    bool good = read_lines(recording, file, error) && sort_rows(recording, error);
    fclose(file);
    return good || fail_at(error, "%s", path);
}

void recording_free(struct recording *recording)
{
    for (size_t axis = 0; axis < MAX_KNOBS; axis++) {
        free(recording->values[axis]);
        point_set_free(&recording->prefixes[axis]);
    }
    free(recording->rows);
}

static enum search_step replay_trial(const struct recording *recording, const struct replay *replay,
                                     struct search *search, size_t trials_left, struct error *error)
{
    struct proposal proposal;
    struct allowance left = {(double)trials_left, INFINITY};
    enum search_step step = search_propose(search, left, &proposal, error);
    if (step != SEARCH_PROPOSED)
        return step;
    const struct recorded_row *row =
        bsearch(&proposal.point, recording->rows, recording->row_count, sizeof *row, compare_rows);
    if (!row) {
        error_set(error, ERROR_SYSTEM, NULL, "the strategy proposed a config that has no row");
        return SEARCH_FAILED;
    }
    replay->on_trial(replay->context, row);
    proposal.time_us = row->time_us;
    return search_report(search, &proposal, error) ? step : SEARCH_FAILED;
}

enum { EARLIER_TRIALS = 200 };

struct earlier_search {
    const struct space *from, *to;
    struct proposal *trials;
    size_t count;
};

static void keep_earlier_trial(void *context, const struct recorded_row *row)
{
    struct earlier_search *earlier = context;
    struct proposal trial = {.time_us = row->time_us};
    for (size_t i = 0; i < earlier->to->axis_count; i++)
        trial.point.at[i] =
            axis_nearest(&earlier->to->axes[i], &earlier->from->axes[i].values[row->point.at[i]]);
    earlier->trials[earlier->count++] = trial;
}

static bool learn_from_earlier(const struct recording *recording, const struct replay *replay,
                               struct search *search, struct error *error)
{
    if (replay->earlier->space.axis_count != recording->space.axis_count)
        return fail(error, ERROR_INVALID, NULL, "the two spaces must have the same knobs");
    struct earlier_search earlier = {
        &replay->earlier->space, &recording->space,
        .trials = allocated(calloc(replay->earlier->row_count, sizeof *earlier.trials), error)};
    struct replay first = {replay->strategy, ~replay->seed, EARLIER_TRIALS, keep_earlier_trial,
                           .context = &earlier};
    bool ok =
        earlier.trials && recording_replay(replay->earlier, &first, error) &&
        search_learn_from(search, earlier.trials, earlier.count, OTHER_DEVICE_LIKENESS, error);
    free(earlier.trials);
    return ok;
}

bool recording_replay(const struct recording *recording, const struct replay *replay,
                      struct error *error)
{
    struct search_options options = {.strategy = replay->strategy, .seed = replay->seed};
    struct search_space entry = {.space = &recording->space};
    struct search *search = search_create(&options, &entry, 1, error);
    enum search_step step =
        search && (!replay->earlier || learn_from_earlier(recording, replay, search, error))
            ? SEARCH_PROPOSED
            : SEARCH_FAILED;
    for (size_t left = replay->max_trials; left > 0 && step == SEARCH_PROPOSED; left--)
        step = replay_trial(recording, replay, search, left, error);
    search_free(search);
    return step != SEARCH_FAILED;
}
