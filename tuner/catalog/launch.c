#include "tuner/catalog/launch.h"

#include <inttypes.h>

#include "tuner/base/spelling.h"
#include "tuner/catalog/knob_entry.h"

enum { MAX_BLOCK_THREADS = 1024, MAX_CLUSTER_BLOCKS = 8, FIRST_WITH_CLUSTERS = 90 };

static const int64_t largest_grid[3] = {INT32_MAX, 65535, 65535},
                     largest_block[3] = {1024, 1024, 64}, largest_cluster[3] = {8, 8, 8};

static const char *const launch_keys[] = {"entry", "args",         "grid",    "block",
                                          "if",    "shared_bytes", "cluster", NULL};

/* Returns the op's count of arguments if it has none by that name. */
static size_t position_of(const struct op *op, const char *name)
{
    size_t position = 0;
    while (position < op->arg_count && strcmp(op->args[position].name, name) != 0)
        position++;
    return position;
}

static bool refuse_arg(const struct manifest *manifest, const char *name, const struct op *op,
                       const struct scope *scope)
{
    struct spelling spelling = {.word = name};
    for (size_t i = 0; i < op->arg_count; i++)
        spelling_offer(&spelling, op->args[i].name);
    spelling_offer(&spelling, "work");
    for (size_t i = FACT_COUNT; i < scope->count; i++)
        spelling_offer(&spelling, scope->names[i]);
    spelling_error(manifest->error, &spelling, "args", "argument");
    return fail_at(manifest->error, "args");
}

static bool load_args(struct launch_rule *rule, const struct manifest *manifest, const cJSON *list,
                      const struct op *op, const struct scope *scope)
{
    if (!list) {
        for (; rule->arg_count < op->arg_count; rule->arg_count++)
            rule->args[rule->arg_count].from = rule->arg_count;
        rule->args[rule->arg_count++].from = FROM_WORK;
        return true;
    }
    if (!manifest_list(manifest, list, MAX_LAUNCH_ARGS))
        return false;
    for (const cJSON *item = list->child; item; item = item->next, rule->arg_count++) {
        if (cJSON_IsObject(item)) {
            rule->args[rule->arg_count].from = FROM_TENSOR_MAP;
            if (rule->map_count == MAX_TENSOR_MAPS)
                return fail(manifest->error, ERROR_LIMIT, "args",
                            "a launch may have at most %d tensor maps", MAX_TENSOR_MAPS);
            if (!tensor_map_load(&rule->maps[rule->map_count++], manifest, item, op, scope))
                return fail_at(manifest->error, "args[%zu]", rule->arg_count);
            continue;
        }
        const char *name = cJSON_IsString(item) ? item->valuestring : "";
        size_t from = position_of(op, name);
        if (from == op->arg_count)
            from = strcmp(name, "work") == 0 ? FROM_WORK : FROM_NUMBER;
        rule->args[rule->arg_count].from = from;
        if (from == FROM_NUMBER &&
            !manifest_scalar(manifest, item, "args", scope, &rule->args[rule->arg_count].number))
            return text_is_name(name) && refuse_arg(manifest, name, op, scope);
    }
    return true;
}

static bool load_extent(const struct expr **extent, const struct manifest *manifest,
                        const cJSON *json, const char *key, const struct scope *scope)
{
    const cJSON *list = json_require(json, key, "[128]", manifest->error);
    if (!list)
        return false;
    if (json_count(list) < 1 || json_count(list) > 3)
        return fail_mismatch(manifest->error, list, key, "a list of 1 to 3 sizes: x, y and z");
    for (const cJSON *item = json_first(list); item; item = json_next(list, item))
        if (!manifest_scalar(manifest, item, key, scope, extent++))
            return false;
    return true;
}

static bool load_rule(struct launch_rule *rule, const struct manifest *manifest, const cJSON *json,
                      struct kernel *kernel, const struct scope *scope)
{
    struct error *error = manifest->error;
    if (!cJSON_IsObject(json))
        return fail_mismatch(error, json, "launches", "an object with entry, grid and block");
    if (!json_only_keys(json, launch_keys, error))
        return false;
    const char *entry = json_require_string(json, "entry", "\"my_kernel\"", error);
    return entry && knob_entry_expand(kernel, entry, rule->entry, error) &&
           load_args(rule, manifest, json_member(json, "args"), kernel->op, scope) &&
           (!json_member(json, "cluster") ||
            load_extent(rule->cluster, manifest, json, "cluster", scope)) &&
           load_extent(rule->grid, manifest, json, "grid", scope) &&
           load_extent(rule->block, manifest, json, "block", scope) &&
           manifest_scalar(manifest, json_member(json, "shared_bytes"), "shared_bytes", scope,
                           &rule->shared_bytes) &&
           manifest_scalar(manifest, json_member(json, "if"), "if", scope, &rule->condition);
}

static bool load_constant(struct constant *constant, const struct manifest *manifest,
                          const cJSON *json, const struct op *op)
{
    struct spelling spelling = {.word = ""};
    if (!text_is_name(json->string))
        return fail(manifest->error, ERROR_INVALID, "constants",
                    "\"%.64s\" is not the name of a __constant__ variable", json->string);
    if (!json_string(json, json->string, &spelling.word, manifest->error))
        return false;
    text_copy(constant->symbol, sizeof constant->symbol, json->string);
    constant->arg = position_of(op, spelling.word);
    for (size_t i = 0; i < op->arg_count; i++)
        spelling_offer(&spelling, op->args[i].name);
    if (constant->arg == op->arg_count)
        return fail_spelling(manifest->error, &spelling, "constants", "argument");
    enum role role = op->args[constant->arg].role;
    return role == ROLE_IN || role == ROLE_SCALAR ||
           fail(manifest->error, ERROR_INVALID, "constants",
                "\"%s\" is an output: only an input or a scalar can be constant", spelling.word);
}

static uint64_t slots_of(const struct launch_rule *rule)
{
    uint64_t slots = expr_slots(rule->condition) | expr_slots(rule->shared_bytes);
    for (size_t i = 0; i < 3; i++)
        slots |=
            expr_slots(rule->grid[i]) | expr_slots(rule->block[i]) | expr_slots(rule->cluster[i]);
    for (const struct tensor_map_rule *map = rule->maps; map < rule->maps + rule->map_count;
         map++) {
        slots |= expr_slots(map->swizzle_bytes);
        for (size_t i = 0; i < MAX_MAP_AXES; i++)
            slots |= expr_slots(map->box[i]);
    }
    for (size_t i = 0; i < rule->arg_count; i++)
        slots |= expr_slots(rule->args[i].number);
    return slots;
}

bool launch_rules_load(struct kernel *kernel, const struct manifest *manifest, const cJSON *json,
                       const struct scope *scope)
{
    struct launch_rules *rules = &kernel->launches;
    const cJSON *list = json_member(json, "launches"), *item = NULL;
    const cJSON *constants = json_member(json, "constants");
    if (!manifest_list(manifest, list, MAX_LAUNCHES) ||
        !manifest_object(manifest, constants, MAX_CONSTANTS))
        return false;
    if (!list)
        return !constants || fail(manifest->error, ERROR_INVALID, "constants",
                                  "\"constants\" are for a CUDA source: give \"launches\" too");
    if (!list->child)
        return fail_mismatch(manifest->error, list, "launches", "a list of at least one launch");
    for (item = list->child; item; item = item->next, rules->count++) {
        if (!load_rule(&rules->items[rules->count], manifest, item, kernel, scope))
            return fail_at(manifest->error, "launches[%zu]", rules->count);
        rules->slots |= slots_of(&rules->items[rules->count]);
    }
    cJSON_ArrayForEach (item, constants)
        if (!load_constant(&rules->constants[rules->constant_count++], manifest, item, kernel->op))
            return fail_at(manifest->error, "constants");
    return true;
}

static void digest_position(struct digest *digest, size_t position)
{
    char digits[24];
    text_format(digits, sizeof digits, "%zu", position);
    digest_add(digest, digits);
}

void launch_rules_digest(const struct launch_rules *rules, struct digest *digest)
{
    for (size_t at = 0; at < rules->count; at++) {
        const struct launch_rule *rule = &rules->items[at];
        digest_add(digest, rule->entry);
        digest_add(digest, expr_text(rule->condition));
        digest_add(digest, expr_text(rule->shared_bytes));
        for (size_t i = 0; i < 3; i++) {
            digest_add(digest, expr_text(rule->grid[i]));
            digest_add(digest, expr_text(rule->block[i]));
        }
        for (size_t i = 0; i < rule->arg_count; i++) {
            digest_position(digest, rule->args[i].from);
            digest_add(digest, expr_text(rule->args[i].number));
        }
        for (size_t i = 0; rule->cluster[0] && i < 3; i++)
            digest_add(digest, expr_text(rule->cluster[i]));
        for (size_t i = 0; i < rule->map_count; i++) {
            digest_position(digest, rule->maps[i].arg);
            digest_add(digest, expr_text(rule->maps[i].swizzle_bytes));
            for (size_t axis = 0; axis < MAX_MAP_AXES; axis++)
                digest_add(digest, expr_text(rule->maps[i].box[axis]));
        }
    }
    for (size_t i = 0; i < rules->constant_count; i++) {
        digest_add(digest, rules->constants[i].symbol);
        digest_position(digest, rules->constants[i].arg);
    }
}

static bool apply_rule(const struct launch_rule *rule, const struct value *slots,
                       struct launch *launch, struct error *error)
{
    text_copy(launch->entry, sizeof launch->entry, rule->entry);
    launch->arg_count = rule->arg_count;
    bool ok = expr_integer(rule->shared_bytes, slots, &launch->shared_bytes, error);
    for (size_t i = 0; ok && i < 3; i++) {
        launch->grid[i] = launch->block[i] = launch->cluster[i] = 1;
        ok = expr_integer(rule->grid[i], slots, &launch->grid[i], error) &&
             expr_integer(rule->block[i], slots, &launch->block[i], error) &&
             expr_integer(rule->cluster[i], slots, &launch->cluster[i], error);
    }
    launch->map_count = rule->map_count;
    for (size_t i = 0; ok && i < rule->map_count; i++)
        ok = tensor_map_apply(&rule->maps[i], slots, &launch->maps[i], error);
    for (size_t i = 0; ok && i < rule->arg_count; i++) {
        launch->args[i].from = rule->args[i].from;
        ok = expr_integer(rule->args[i].number, slots, &launch->args[i].number, error);
    }
    return ok;
}

bool launch_rules_apply(const struct launch_rules *rules, const struct value *slots,
                        struct launches *launches, struct error *error)
{
    memset(launches, 0, sizeof *launches);
    memcpy(launches->constants, rules->constants, sizeof rules->constants);
    launches->constant_count = rules->constant_count;
    launches->reads_knobs = rules->reads_knobs;
    for (size_t i = 0; i < rules->count; i++) {
        const struct launch_rule *rule = &rules->items[i];
        int64_t wanted = 1;
        if (!expr_integer(rule->condition, slots, &wanted, error) ||
            (wanted && !apply_rule(rule, slots, &launches->items[launches->count++], error)))
            return fail_at(error, "launches[%zu]", i);
    }
    return launches->count > 0 ||
           fail(error, ERROR_INVALID, NULL, "nothing is launched, as every \"if\" is false");
}

static bool extent_fits(const char *noun, const int64_t *extent, const int64_t *limits,
                        struct error *why)
{
    for (int axis = 0; axis < 3; axis++)
        if (extent[axis] < 1 || extent[axis] > limits[axis])
            return fail(why, ERROR_LIMIT, NULL,
                        "its %s is %" PRId64 " in %c, and a GPU takes 1 to %" PRId64, noun,
                        extent[axis], "xyz"[axis], limits[axis]);
    return true;
}

static bool cluster_fits(const struct launch *launch, struct error *why)
{
    const int64_t *cluster = launch->cluster;
    if (!extent_fits("cluster", cluster, largest_cluster, why))
        return false;
    for (int axis = 0; axis < 3; axis++)
        if (launch->grid[axis] % cluster[axis] != 0)
            return fail(why, ERROR_LIMIT, NULL,
                        "its grid is %" PRId64 " in %c, which its cluster of %" PRId64
                        " does not divide: round the grid up",
                        launch->grid[axis], "xyz"[axis], cluster[axis]);
    int64_t blocks = cluster[0] * cluster[1] * cluster[2];
    return blocks <= MAX_CLUSTER_BLOCKS ||
           fail(why, ERROR_LIMIT, NULL, "its cluster has %" PRId64 " blocks, and a GPU takes %d",
                blocks, MAX_CLUSTER_BLOCKS);
}

bool launch_is_within_limits(const struct launch *launch, int64_t compute_capability,
                             int64_t shared_bytes, struct error *why)
{
    if (compute_capability < FIRST_WITH_CLUSTERS &&
        (launch_has_clusters(launch) || launch->map_count))
        return fail(
            why, ERROR_LIMIT, NULL, "a %s needs sm_%d or later, and this GPU is sm_%" PRId64,
            launch->map_count ? "tensor map" : "cluster", FIRST_WITH_CLUSTERS, compute_capability);
    for (size_t i = 0; i < launch->map_count; i++)
        if (!tensor_map_is_within_limits(&launch->maps[i], why))
            return false;
    if (!extent_fits("grid", launch->grid, largest_grid, why) ||
        !extent_fits("block", launch->block, largest_block, why) || !cluster_fits(launch, why))
        return false;
    int64_t threads = launch->block[0] * launch->block[1] * launch->block[2];
    if (threads > MAX_BLOCK_THREADS)
        return fail(why, ERROR_LIMIT, NULL, "its block has %" PRId64 " threads, and a GPU takes %d",
                    threads, MAX_BLOCK_THREADS);
    return (launch->shared_bytes >= 0 && launch->shared_bytes <= shared_bytes) ||
           fail(why, ERROR_LIMIT, NULL,
                "it asks for %" PRId64 " bytes of shared memory, and this GPU has %" PRId64
                " for it",
                launch->shared_bytes, shared_bytes);
}

bool launch_rules_hold(const struct launch_rules *rules, const struct value *slots)
{
    if (rules->count == 0)
        return true;
    struct launches launches;
    struct error ignored;
    bool holds = launch_rules_apply(rules, slots, &launches, &ignored);
    for (size_t i = 0; holds && i < launches.count; i++)
        holds = launch_is_within_limits(&launches.items[i], slots[FACT_COMPUTE_CAPABILITY].number,
                                        slots[FACT_SHARED_BYTES].number, &ignored);
    return holds;
}
