#include "tuner/catalog/knob_load.h"

#include <ctype.h>
#include <stdlib.h>

#include "tuner/base/spelling.h"
#include "tuner/catalog/knob_entry.h"
#include "tuner/catalog/knob_flags.h"
#include "tuner/catalog/source.h"
#include "tuner/confine/flags.h"

static const char *const hint_keys[] = {"if", "config", NULL};
static const char *const macro_styles[] = {"capitals", "as_spelt", NULL};

/* This is what "threads": "usual" stands for. It gives every count on a small machine, and about
 * ten on a large one. */
static const char usual_threads[] =
    "[1, min(2, cores), min(4, cores)] + "
    "range(max(1, cores // 8), cores, max(1, cores // 8)) + [cores]";

static bool load_listed_values(const struct manifest *manifest, const cJSON *list,
                               struct knob *knob)
{
    if (!manifest_list(manifest, list, MAX_KNOB_VALUES))
        return false;
    if (!list->child)
        return fail_mismatch(manifest->error, list, knob->name, "a list of at least one value");
    struct value *values =
        arena_array(manifest->arena, json_count(list), sizeof *values, manifest->error);
    knob->values = values;
    for (const cJSON *item = list->child; values && item; item = item->next) {
        if (!value_from_json(item, knob->name, &values[knob->value_count], manifest->error))
            return false;
        knob->takes_reals |= value_is_real(&values[knob->value_count], NULL);
        knob->takes_names |= value_is_name(&values[knob->value_count++]);
    }
    return values != NULL;
}

/* Texts and flags are held to a knob's listed values, so a formula for those is worked out now. */
static bool list_formula(const struct manifest *manifest, const struct kernel *kernel,
                         struct knob *knob)
{
    char braced[NAME_SIZE + 2];
    bool is_in_flag = false;
    text_format(braced, sizeof braced, "{%s}", knob->name);
    for (const char **flag = kernel->flags; *flag; flag++)
        is_in_flag |= strstr(*flag, braced) != NULL;
    if (expr_slots(knob->formula) || !(knob->takes_names || is_in_flag))
        return true;
    struct value *found = allocated(malloc(MAX_KNOB_VALUES * sizeof *found), manifest->error);
    size_t count = 0;
    bool ok = found &&
              (expr_values(knob->formula, NULL, found, MAX_KNOB_VALUES, &count, manifest->error) ||
               fail_at(manifest->error, "%s", knob->name));
    struct value *values = ok && count > 0
                               ? arena_array(manifest->arena, count, sizeof *found, manifest->error)
                               : NULL;
    for (; values && knob->value_count < count; knob->value_count++) {
        values[knob->value_count] = found[knob->value_count];
        knob->takes_reals |= value_is_real(&found[knob->value_count], NULL);
        knob->values = values;
        knob->formula = NULL;
    }
    free(found);
    return ok && (values || count == 0);
}

static bool load_knob(const struct manifest *manifest, const cJSON *json, const struct scope *scope,
                      bool as_spelt, struct kernel *kernel)
{
    struct knob *knob = &kernel->knobs[kernel->knob_count++];
    if (!manifest_name(manifest, json->string, "a knob's name", knob->name))
        return false;
    if (op_has_variable(kernel->op, knob->name))
        return fail(manifest->error, ERROR_INVALID, "knobs",
                    "\"%s\" is a dim or an option of %s: give the knob another name", knob->name,
                    kernel->op->name);
    for (size_t i = 0; knob->name[i]; i++)
        knob->macro[i] = (char)(as_spelt ? knob->name[i] : toupper((unsigned char)knob->name[i]));
    if (strcmp(knob->macro, "T") == 0 && kernel_has_dtype_macros(kernel))
        return fail(manifest->error, ERROR_INVALID, "knobs",
                    "the macro T is the element type: give the knob \"%s\" another name",
                    knob->name);
    if (cJSON_IsArray(json))
        return load_listed_values(manifest, json, knob);
    if (strcmp(knob->name, THREADS_KNOB) == 0 && cJSON_IsString(json) &&
        strcmp(json->valuestring, "usual") == 0)
        return (knob->formula = expr_parse(manifest->arena, usual_threads, scope, manifest->error));
    if (!manifest_expr(manifest, json, knob->name, scope, &knob->formula))
        return false;
    knob->takes_names = expr_may_give_name(knob->formula);
    return list_formula(manifest, kernel, knob);
}

struct knob *kernel_knob_named(const struct manifest *manifest, struct kernel *kernel,
                               const char *name, const char *field)
{
    struct spelling spelling = {.word = name};
    for (size_t i = 0; i < kernel->knob_count; i++) {
        if (strcmp(kernel->knobs[i].name, name) == 0)
            return &kernel->knobs[i];
        spelling_offer(&spelling, kernel->knobs[i].name);
    }
    spelling_error(manifest->error, &spelling, field, "knob");
    error_locate(manifest->error, "%s", field);
    return NULL;
}

static bool lists(const struct knob *knob, const struct value *value)
{
    for (size_t i = 0; i < knob->value_count; i++)
        if (value_equal(&knob->values[i], value))
            return true;
    return false;
}

/* Reads a default or a hint, which is one of the knob's values or an expression. */
static bool load_choice(const struct manifest *manifest, const cJSON *json,
                        const struct scope *scope, const struct knob *knob,
                        const struct expr **choice)
{
    struct value value;
    struct error ignored;
    bool literal = json && value_from_json(json, knob->name, &value, &ignored) &&
                   (knob->takes_names || !value_is_name(&value));
    /* A string that is none of the knob's texts is an expression, unless it is a plain name. */
    if (literal && cJSON_IsString(json) && value_is_name(&value) && !lists(knob, &value) &&
        (scope_let(scope, value.name) || !text_is_name(value.name)))
        literal = false;
    if (literal && knob->values && !lists(knob, &value))
        return fail_mismatch(manifest->error, json, knob->name, "one of the knob's values");
    if (!literal || !value_is_name(&value))
        return manifest_scalar(manifest, json, knob->name, scope, choice);
    char quoted[VALUE_TEXT_SIZE + 2];
    text_format(quoted, sizeof quoted, strchr(value.name, '\'') ? "\"%s\"" : "'%s'", value.name);
    *choice = expr_parse(manifest->arena, quoted, scope, manifest->error);
    return *choice != NULL;
}

/* A named expression may read any knob, though it can be used only where that knob has a value. */
static bool load_let(const struct manifest *manifest, const cJSON *json, struct scope *scope)
{
    const cJSON *knobs = json_member(json, "knobs"), *knob = NULL;
    size_t first_knob = scope->count;
    if (!manifest_object(manifest, knobs, MAX_KNOBS))
        return false;
    cJSON_ArrayForEach (knob, knobs)
        scope->names[scope->count++] = knob->string;
    bool ok = manifest_let(manifest, json, scope);
    scope->count = first_knob;
    return ok;
}

/* Adds the knobs to the scope. */
static bool load_knobs(const struct manifest *manifest, const cJSON *json, struct scope *scope,
                       struct kernel *kernel)
{
    const cJSON *knobs = json_member(json, "knobs"), *defaults = json_member(json, "default");
    const cJSON *item = NULL;
    int as_spelt = 0;
    if (!json_choice(json_member(json, "macros"), "macros", macro_styles, &as_spelt,
                     manifest->error) ||
        !load_let(manifest, json, scope) || !manifest_object(manifest, defaults, MAX_KNOBS))
        return false;
    cJSON_ArrayForEach (item, knobs)
        if (!load_knob(manifest, item, scope, as_spelt, kernel))
            return fail_at(manifest->error, "knobs");
    cJSON_ArrayForEach (item, defaults)
        if (!kernel_knob_named(manifest, kernel, item->string, "default"))
            return false;
    for (struct knob *knob = kernel->knobs; knob < kernel->knobs + kernel->knob_count; knob++) {
        if (!load_choice(manifest, json_member(defaults, knob->name), scope, knob,
                         &knob->default_value))
            return fail_at(manifest->error, "default");
        scope->names[scope->count++] = knob->name;
    }
    return true;
}

/* A knob that has another job gets a macro only if a source seems to want one. */
static bool needs_macro(const struct kernel *kernel, const struct knob *knob)
{
    bool is_threads = strcmp(knob->name, THREADS_KNOB) == 0;
    if (!knob->is_in_command && !(is_threads && kernel->entry))
        return true;
    for (const char **flag = kernel->knob_flags; *flag; flag++)
        if (flags_operand(*flag, "-D") &&
            text_identifier_length(*flag + 2) == strlen(knob->macro) &&
            flags_operand(*flag + 2, knob->macro))
            return false;
    return kernel_mentions(kernel, knob->macro) && !source_declares(kernel->source, knob->macro);
}

static bool load_runtime(const struct manifest *manifest, const cJSON *json, struct kernel *kernel)
{
    const char **names = manifest_texts(manifest, json, "runtime");
    for (const char **name = names; name && *name; name++) {
        struct knob *knob = kernel_knob_named(manifest, kernel, *name, "runtime");
        if (!knob)
            return false;
        if (knob->is_in_command || kernel->other_count || language_is_fortran(kernel->language))
            return fail(manifest->error, ERROR_INVALID, "runtime",
                        "runtime: \"%s\" needs a new build, as does any knob in a flag, in Fortran "
                        "or with other \"sources\"",
                        knob->name);
        knob->runtime = true;
    }
    for (struct knob *knob = kernel->knobs; knob < kernel->knobs + kernel->knob_count; knob++) {
        bool is_threads = strcmp(knob->name, THREADS_KNOB) == 0;
        knob->has_macro = needs_macro(kernel, knob);
        if (is_threads && !knob->is_in_command &&
            !(knob->has_macro && kernel_mentions(kernel, knob->macro))) {
            knob->runtime = true;
            knob->has_macro &= !kernel->other_count && !language_is_fortran(kernel->language);
        }
        if ((knob->runtime || is_threads) && knob->takes_names)
            return fail(manifest->error, ERROR_INVALID, "knobs",
                        "knobs: \"%s\" is set at run time, so its values must be integers",
                        knob->name);
    }
    return names != NULL;
}

static bool load_constraints(const struct manifest *manifest, const cJSON *json,
                             const struct scope *scope, struct kernel *kernel)
{
    const cJSON *list = json_member(json, "constraints"), *item = NULL;
    if (!manifest_list(manifest, list, MAX_CONSTRAINTS))
        return false;

    cJSON_ArrayForEach (item, list) {
        char field[32];
        text_format(field, sizeof field, "constraints[%zu]", kernel->constraint_count);
        if (!manifest_scalar(manifest, item, field, scope,
                             &kernel->constraints[kernel->constraint_count++]))
            return false;
    }
    return true;
}

static bool load_hint(const struct manifest *manifest, const cJSON *json, const struct scope *scope,
                      struct kernel *kernel)
{
    struct hint *hint = &kernel->hints[kernel->hint_count];
    if (!cJSON_IsObject(json))
        return fail_mismatch(manifest->error, json, "hint",
                             "an object, as in {\"config\": {\"tile\": 64}}");
    const cJSON *config = json_member(json, "config"), *item = NULL;
    if (!json_only_keys(json, hint_keys, manifest->error) ||
        !json_require(json, "config", "{\"tile\": 64}", manifest->error) ||
        !manifest_object(manifest, config, MAX_KNOBS) ||
        !manifest_scalar(manifest, json_member(json, "if"), "if", scope, &hint->condition))
        return false;
    cJSON_ArrayForEach (item, config) {
        const struct knob *knob = kernel_knob_named(manifest, kernel, item->string, "config");
        if (!knob || !load_choice(manifest, item, scope, knob, &hint->values[knob - kernel->knobs]))
            return false;
    }
    return true;
}

static bool load_hints(const struct manifest *manifest, const cJSON *json,
                       const struct scope *scope, struct kernel *kernel)
{
    const cJSON *list = json_member(json, "hints"), *item = NULL;
    if (!manifest_list(manifest, list, MAX_HINTS))
        return false;
    cJSON_ArrayForEach (item, list) {
        if (!load_hint(manifest, item, scope, kernel))
            return fail_at(manifest->error, "hints[%zu]", kernel->hint_count);
        kernel->hint_count++;
    }
    return true;
}

bool kernel_load_knobs(const struct manifest *manifest, const cJSON *json, struct scope *scope,
                       struct kernel *kernel)
{
    return load_knobs(manifest, json, scope, kernel) &&
           (kernel->op->is_run_by_client ||
            (knob_flags_load(kernel, manifest->arena, manifest->error) &&
             load_runtime(manifest, json, kernel))) &&
           load_constraints(manifest, json, scope, kernel) &&
           load_hints(manifest, json, scope, kernel);
}
