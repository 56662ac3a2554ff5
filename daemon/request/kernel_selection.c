#include "daemon/request/kernel_selection.h"

#include "daemon/request/fields.h"
#include "daemon/request/sequence.h"
#include "tuner/base/spelling.h"

static bool is_selected(const struct kernel_selection *selection, const struct kernel *kernel)
{
    for (size_t i = 0; i < selection->count; i++)
        if (selection->kernels[i] == kernel)
            return true;
    return false;
}

static bool read_kernels(struct kernel_selection *selection, const struct catalog *catalog,
                         const struct op *op, const cJSON *names, struct error *error)
{
    selection->named = names != NULL;
    if (names && json_count(names) == 0)
        return fail_mismatch(error, names, "kernels", "a list of kernels' names");
    for (const cJSON *name = json_first(names); name; name = json_next(names, name)) {
        const struct kernel *kernel = fields_kernel(catalog, op, name, "kernels", error);
        if (!kernel && selection->lenient && cJSON_IsString(name) &&
            catalog_kernel(catalog, name->valuestring, NULL, NULL))
            continue;
        if (!kernel)
            return false;
        if (!is_selected(selection, kernel))
            selection->kernels[selection->count++] = kernel;
    }
    /* Our own first, so that they are the ones tried if max_trials allows only a few. */
    for (int library = 0; !names && library <= 1; library++)
        for (size_t i = 0; i < catalog->kernel_count; i++)
            if (catalog->kernels[i]->op == op &&
                (catalog->kernels[i]->compete ||
                 (selection->together && catalog->kernels[i]->is_for_spans)) &&
                catalog->kernels[i]->library == library)
                selection->kernels[selection->count++] = catalog->kernels[i];
    return true;
}

/* Fails unless a selected kernel has the knob. Names may be its values if all that have it agree.
 */
static bool find_knob(const struct kernel_selection *selection, const struct catalog *catalog,
                      const char *name, const char *field, bool *takes_names, struct error *error)
{
    struct spelling spelling = {.word = name};
    bool found = false;
    *takes_names = true;
    for (size_t i = 0; i < selection->count; i++) {
        const struct kernel *kernel = selection->kernels[i];
        const struct knob *knob = kernel_knob(kernel, name);
        found |= knob != NULL;
        *takes_names &= !knob || knob->takes_names;
        for (size_t j = 0; j < kernel->knob_count; j++)
            spelling_offer(&spelling, kernel->knobs[j].name);
    }
    if (found)
        return true;
    struct spelling owners = {.word = name};
    for (size_t i = 0; i < catalog->kernel_count; i++) {
        const struct kernel *kernel = catalog->kernels[i];
        if (selection->lenient && kernel_knob(kernel, name))
            return true;
        if (selection->count > 0 && kernel->op == selection->kernels[0]->op &&
            kernel_knob(kernel, name))
            spelling_offer(&owners, kernel->name);
    }
    if (owners.offered > 0)
        return fail(error, ERROR_UNKNOWN, field,
                    "no kernel in this request has the knob \"%s\": add one of these to "
                    "\"kernels\": %s",
                    name, owners.known);
    return fail_spelling(error, &spelling, field, "knob");
}

static bool read_names(const cJSON *json, const char *field, struct arena *arena,
                       struct override *override, struct error *error)
{
    size_t count = json_count(json);
    if (count == 0 || count > MAX_KNOB_VALUES)
        return fail(error, ERROR_LIMIT, field, "\"%s\" must have from 1 to %d values", field,
                    MAX_KNOB_VALUES);
    struct value *values = arena_array(arena, count, sizeof *values, error);
    override->values = values;
    for (const cJSON *item = json_first(json); values && item; item = json_next(json, item))
        if (!value_from_json(item, field, &values[override->count++], error))
            return false;
    return values != NULL;
}

static bool are_booleans(const cJSON *json)
{
    for (const cJSON *item = json_first(json); item; item = json_next(json, item))
        if (!cJSON_IsBool(item))
            return false;
    return true;
}

static bool read_integers(const cJSON *json, const char *field, struct arena *arena,
                          struct override *override, struct error *error)
{
    static const struct sequence_bounds bounds = {-JSON_MAX_INTEGER, JSON_MAX_INTEGER,
                                                  MAX_KNOB_VALUES, false};
    struct sequence sequence;
    if (!sequence_read(json, field, &bounds, arena, &sequence, error))
        return false;
    struct value *values = arena_array(arena, sequence.count, sizeof *values, error);
    for (; values && override->count < sequence.count; override->count++)
        values[override->count].number = sequence.values[override->count];
    override->values = values;
    return values != NULL;
}

static bool read_knobs(struct kernel_selection *selection, const struct catalog *catalog,
                       const cJSON *knobs, struct arena *arena, struct error *error)
{
    if (!cJSON_IsObject(knobs))
        return fail_mismatch(error, knobs, "knobs", "an object such as {\"threads\": [1, 2]}");
    struct overrides *overrides = &selection->overrides;
    overrides->items =
        arena_array(arena, (size_t)cJSON_GetArraySize(knobs), sizeof *overrides->items, error);
    for (const cJSON *item = knobs->child; overrides->items && item; item = item->next) {
        char field[80];
        bool takes_names = false;
        text_format(field, sizeof field, "knobs.%s", item->string);
        if (!find_knob(selection, catalog, item->string, field, &takes_names, error))
            return false;
        if (cJSON_IsNull(item))
            continue;
        struct override *override = &overrides->items[overrides->count++];
        text_copy(override->knob, sizeof override->knob, item->string);
        if (!(takes_names || are_booleans(item) ? read_names : read_integers)(item, field, arena,
                                                                              override, error))
            return false;
    }
    return overrides->items != NULL;
}

static bool read_by(struct kernel_selection *selection, const struct catalog *catalog,
                    const cJSON *by, struct arena *arena, struct error *error)
{
    if (json_count(by) > MAX_KNOBS)
        return fail(error, ERROR_LIMIT, "by", "\"by\" may name at most %d knobs", MAX_KNOBS);
    const char **name = selection->by = arena_array(arena, json_count(by) + 1, sizeof *name, error);
    for (const cJSON *item = json_first(by); name && item; item = json_next(by, item), name++)
        if (!json_string(item, "by", name, error) ||
            !find_knob(selection, catalog, *name, "by", &(bool){0}, error) ||
            !(*name = arena_text(arena, *name, error)))
            return false;
    return name != NULL;
}

static bool read_config(struct kernel_selection *selection, const struct kernel *kernel,
                        const cJSON *config, struct arena *arena, struct error *error)
{
    char field[96];
    text_format(field, sizeof field, "configs.%s", kernel->name);
    if (!cJSON_IsObject(config))
        return fail_mismatch(error, config, field, "an object with a value for each knob");
    for (const cJSON *item = config->child; item; item = item->next) {
        const struct knob *knob = kernel_knob(kernel, item->string);
        struct spelling spelling = {.word = item->string};
        for (size_t i = 0; !knob && i < kernel->knob_count; i++)
            spelling_offer(&spelling, kernel->knobs[i].name);
        if (!knob)
            return fail_spelling(error, &spelling, field, "knob");
        struct value *value = arena_array(arena, 1, sizeof *value, error);
        if (!value || !value_from_json(item, field, value, error))
            return false;
        if (value_is_name(value) && !knob->takes_names)
            return fail_mismatch(error, item, field, "whole numbers for knobs that take numbers");
        struct override *override = &selection->overrides.items[selection->overrides.count++];
        *override = (struct override){.values = value, .count = 1, .only = kernel};
        text_copy(override->knob, sizeof override->knob, knob->name);
    }
    return true;
}

static bool read_configs(struct kernel_selection *selection, const struct catalog *catalog,
                         const struct op *op, const cJSON *json, struct arena *arena,
                         struct error *error)
{
    const cJSON *configs = json_member(json, "configs");
    if (json_member(json, "kernels") || json_member(json, "knobs") || selection->lenient)
        return fail(error, ERROR_INVALID, "configs",
                    "\"configs\" names the candidates itself: leave out \"kernels\", \"knobs\" and "
                    "\"suite\"");
    if (!cJSON_IsObject(configs) || !configs->child)
        return fail_mismatch(error, configs, "configs", "such as {\"KERNEL\": {\"threads\": 2}}");
    size_t room = (size_t)cJSON_GetArraySize(configs) * MAX_KNOBS;
    selection->named = true;
    selection->overrides.items = arena_array(arena, room, sizeof(struct override), error);
    for (const cJSON *item = configs->child; selection->overrides.items && item;
         item = item->next) {
        const cJSON name = {.type = cJSON_String, .valuestring = item->string};
        const struct kernel *kernel = fields_kernel(catalog, op, &name, "configs", error);
        if (kernel && is_selected(selection, kernel))
            return fail(error, ERROR_INVALID, "configs", "%s is there twice: keep one",
                        kernel->name);
        if (!kernel || !read_config(selection, kernel, item, arena, error))
            return false;
        selection->kernels[selection->count++] = kernel;
    }
    return selection->overrides.items != NULL;
}

bool kernel_selection_read(struct kernel_selection *selection, const struct catalog *catalog,
                           const struct op *op, const cJSON *json, struct arena *arena,
                           struct error *error)
{
    const cJSON *knobs = json_member(json, "knobs");
    selection->kernels =
        arena_array(arena, catalog->kernel_count, sizeof(const struct kernel *), error);
    return selection->kernels &&
           (json_member(json, "configs")
                ? read_configs(selection, catalog, op, json, arena, error)
                : read_kernels(selection, catalog, op, json_member(json, "kernels"), error)) &&
           (!knobs || read_knobs(selection, catalog, knobs, arena, error)) &&
           read_by(selection, catalog, json_member(json, "by"), arena, error);
}

size_t kernel_selection_for(const struct kernel_selection *selection, const struct device *device,
                            enum type dtype, const struct kernel **kernels)
{
    size_t count = 0;
    for (size_t i = 0; i < selection->count; i++) {
        const struct kernel *kernel = selection->kernels[i];
        struct error ignored;
        if (kernel->device == device->type->kind && kernel->dtypes >> dtype & 1 &&
            (selection->named || device_can_run(device, kernel, &ignored)))
            kernels[count++] = kernel;
    }
    return count;
}
