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

static bool is_power_of_two(int64_t number)
{
    return number > 0 && (number & (number - 1)) == 0;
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
    size_t count = axis->count, powers = 0;
    uint16_t *rank = arena_array(arena, 2 * count, sizeof *rank, error);
    float *position = arena_array(arena, 2 * count, sizeof *position, error);
    if (!rank || !position)
        return false;
    uint16_t *listed = rank + count;
    float *power = position + count;
    bool ordered = true;
    for (size_t at = 0; at < count; at++) {
        listed[at] = (uint16_t)at;
        ordered &= !value_is_name(&axis->values[at]);
        power[at] = is_power_of_two(axis->values[at].number);
        powers += power[at] > 0;
    }
    qsort_r(listed, count, sizeof *listed, compare_values, (void *)axis->values);
    for (size_t i = 0; i < count; i++) {
        rank[listed[i]] = (uint16_t)i;
        position[listed[i]] = (float)i / (ordered ? (float)(count - 1) : 1);
    }
    features->axes[features->axis_count++] =
        (struct free_axis){index, count, ordered, rank, listed};
    add_input(features, (struct feature){index, position, false}, settings->position_length);
    /* With two values, the position already tells which is the power of two. */
    if (ordered && count > 2 && powers > 0 && powers < count)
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
