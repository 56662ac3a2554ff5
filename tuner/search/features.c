#include "tuner/search/features.h"

#include <stdlib.h>

static int compare_values(const void *a, const void *b, void *values)
{
    const struct value *left = (const struct value *)values + *(const uint16_t *)a;
    const struct value *right = (const struct value *)values + *(const uint16_t *)b;
    if (left->number != right->number)
        return left->number < right->number ? -1 : 1;
    return strcmp(left->name, right->name);
}

static bool sort_axis(struct free_axis *sorted, const struct axis *axis, struct arena *arena,
                      struct error *error)
{
    sorted->rank = arena_array(arena, 2 * axis->count, sizeof *sorted->rank, error);
    if (!sorted->rank)
        return false;
    sorted->listed = sorted->rank + axis->count;
    sorted->count = axis->count;
    sorted->ordered = true;
    for (size_t at = 0; at < axis->count; at++) {
        sorted->listed[at] = (uint16_t)at;
        sorted->ordered &= !value_is_name(&axis->values[at]);
    }
    qsort_r(sorted->listed, axis->count, sizeof *sorted->listed, compare_values,
            (void *)axis->values);
    for (size_t rank = 0; rank < axis->count; rank++)
        sorted->rank[sorted->listed[rank]] = (uint16_t)rank;
    return true;
}

static bool is_power_of_two(int64_t number)
{
    return number > 0 && (number & (number - 1)) == 0;
}

/* With two values, the position says it all. */
static bool mixes_powers(const struct axis *axis)
{
    size_t powers = 0;
    for (size_t at = 0; at < axis->count; at++)
        powers += is_power_of_two(axis->values[at].number);
    return axis->count > 2 && powers > 0 && powers < axis->count;
}

static void add_input(struct features *features, struct feature input, double length)
{
    features->inputs[features->count] = input;
    features->weights[features->count++] = (float)(1 / (length * length));
}

static bool add_axis(struct features *features, const struct space *space, size_t index,
                     const struct model_settings *settings, struct arena *arena,
                     struct error *error)
{
    const struct axis *axis = &space->axes[index];
    struct free_axis *sorted = &features->axes[features->axis_count++];
    sorted->axis = index;
    float *position = arena_array(arena, 2 * axis->count, sizeof *position, error);
    if (!position || !sort_axis(sorted, axis, arena, error))
        return false;
    float *power = position + axis->count;
    float span = sorted->ordered ? (float)(axis->count - 1) : 1;
    for (size_t at = 0; at < axis->count; at++) {
        position[at] = (float)sorted->rank[at] / span;
        power[at] = is_power_of_two(axis->values[at].number);
    }
    add_input(features, (struct feature){index, position, false}, settings->position_length);
    if (sorted->ordered && mixes_powers(axis))
        add_input(features, (struct feature){index, power, true}, settings->power_length);
    return true;
}

bool features_init(struct features *features, const struct space *space,
                   const struct model_settings *settings, struct arena *arena, struct error *error)
{
    for (size_t axis = 0; axis < space->axis_count; axis++)
        if (space->axes[axis].count > 1 && !add_axis(features, space, axis, settings, arena, error))
            return false;
    return true;
}

void features_of(const struct features *features, const struct point *point, float *inputs)
{
    for (size_t i = 0; i < features->count; i++)
        inputs[i] = features->inputs[i].of_value[point->at[features->inputs[i].axis]];
}

float features_oddness(const struct features *features, const float *inputs)
{
    float oddness = 0;
    for (size_t i = 0; i < features->count; i++)
        if (features->inputs[i].marks_powers)
            oddness += 1 - inputs[i];
    return oddness;
}
