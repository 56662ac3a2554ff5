#include "daemon/request/bench_request.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "daemon/request/fields.h"
#include "daemon/request/kernel_selection.h"
#include "daemon/request/problem_grid.h"
#include "daemon/request/shard.h"
#include "daemon/request/suite_request.h"
#include "daemon/request/workloads.h"
#include "tuner/device/data.h"
#include "tuner/search/strategy.h"

static const char *const bench_keys[] = {"shapes",     "kernels",  "knobs",
                                         "strategy",   "budget_s", "max_trials",
                                         "timeout_s",  "samples",  "calls_per_sample",
                                         "min_time_s", "seed",     "wait",
                                         "by",         "suite",    "configs",
                                         "store",      "shard",    "together",
                                         "weights",    NULL};

static const double usual_budget_s = 20, usual_timeout_s = 30;
static const double longest_s = 7 * 24 * 3600;
static const double check_for_s = 0.2, longest_check_s = 1;

/* What is read once, and then used for each problem. */
struct request_reader {
    const struct node *node;
    const struct catalog *catalog;
    const cJSON *json;
    struct problem_grid grid;
    struct kernel_selection selection;
    const struct device *devices[MAX_DEVICES];
    size_t device_count;
    struct tuning_plan plan;
};

/* A suite's requests all go to one device, whatever their ops. */
static bool read_devices(struct request_reader *reader, const struct op *op, struct error *error)
{
    const struct devices *devices = reader->node->devices;
    const char *name =
        (reader->selection.lenient ? devices_default(devices) : devices_default_for(devices, op))
            ->name;
    if (!json_string(json_member(reader->json, "device"), "device", &name, error))
        return false;
    if (strcasecmp(name, "all") != 0)
        return (reader->devices[reader->device_count++] = devices_named(devices, name, error));
    for (; reader->device_count < devices->count; reader->device_count++)
        reader->devices[reader->device_count] = &devices->items[reader->device_count];
    return true;
}

static bool read_seconds(const cJSON *json, const char *key, double least_s, double *seconds,
                         struct error *error)
{
    return json_real(json_member(json, key), key, least_s, longest_s, seconds, error);
}

static bool read_count(const cJSON *json, const char *key, int64_t most, int64_t *count,
                       struct error *error)
{
    return json_integer(json_member(json, key), key, 1, most, count, error);
}

static bool read_plan(struct request_reader *reader, struct bench_request *request,
                      struct error *error)
{
    const cJSON *json = reader->json;
    struct tuning_plan *plan = &reader->plan;
    struct sampling *sampling = &plan->context.sampling;
    const char *strategy = json_member(json, "configs") ? "default" : strategies[0]->name;
    int64_t max_trials = 0;
    if (!json_string(json_member(json, "strategy"), "strategy", &strategy, error) ||
        !(plan->strategy = strategy_find(strategy, error)))
        return false;
    plan->budget_s = plan->strategy->budgeted ? usual_budget_s : (double)INFINITY;
    plan->context.task.timeout_s = usual_timeout_s;
    if (!read_seconds(json, "budget_s", 0.001, &plan->budget_s, error) ||
        !read_seconds(json, "timeout_s", 0.001, &plan->context.task.timeout_s, error) ||
        !read_seconds(json, "min_time_s", 0, &sampling->min_time_s, error) ||
        !read_count(json, "max_trials", INT32_MAX, &max_trials, error) ||
        !read_count(json, "samples", MAX_SAMPLES, &sampling->samples, error) ||
        !read_count(json, "calls_per_sample", INT32_MAX, &sampling->calls_per_sample, error) ||
        !json_integer(json_member(json, "seed"), "seed", 0, JSON_MAX_INTEGER, &request->seed,
                      error) ||
        !json_boolean(json_member(json, "store"), "store", &request->stores, error) ||
        !json_boolean(json_member(json, "wait"), "wait", &request->wait, error))
        return false;
    sampling->is_sparing = reader->grid.op->is_run_by_client;
    plan->max_trials = max_trials ? (double)max_trials : (double)INFINITY;
    plan->max_listed_configs = (size_t)reader->node->settings->max_exhaustive_configs;
    plan->overrides = reader->selection.overrides;
    plan->by = reader->selection.by;
    plan->context.clock = &monotonic_clock;
    plan->context.parallel_builds =
        reader->grid.op->is_run_by_client ? 1 : reader->node->host->builder.parallel;
    plan->context.task.seed = (uint64_t)request->seed;
    return true;
}

static bool has_specialized_kernel(const struct tuning_plan *plan)
{
    for (size_t i = 0; i < plan->kernel_count; i++)
        if (plan->kernels[i]->specialize)
            return true;
    return false;
}

/* A kernel that is built for one shape is also checked at that shape with the op's awkward strides,
 * which can make a narrow matrix several times larger. */
static bool check_buffers(const struct request_reader *reader, const struct tuning_plan *plan,
                          const struct device *device, struct error *error)
{
    const struct problem *problem = &plan->context.task.problem;
    const char *field = problem_grid_largest_field(&reader->grid, problem);
    struct layout layout, padded;
    if (!problem_layout(problem, false, &layout, error)) {
        text_copy(error->field, sizeof error->field, field);
        return false;
    }
    bool with_expected = device->type->is_host && !problem->op->check;
    double needed = layout_held_bytes(&layout, with_expected);
    if (has_specialized_kernel(plan) && problem_layout(problem, true, &padded, &(struct error){0}))
        needed = fmax(needed, layout_held_bytes(&padded, with_expected));
    double memory = (double)device->memory_bytes;
    if (needed <= memory / 2)
        return data_provide(device->host->data, problem, &layout, error);
    return fail(error, ERROR_LIMIT, field,
                "%s is too big for memory: it needs %s, and the limit is %s, half of what %s has. "
                "Choose a smaller \"%s\"",
                problem_label(problem).text, text_bytes(needed).text, text_bytes(memory / 2).text,
                device->name, field);
}

/* The kernels for one device and dtype, which all its problems share. */
struct kernel_list {
    const struct kernel **kernels;
    size_t count;
};

/* Overrides can make two of a suite's requests the same. */
static bool is_repeat(const struct bench_request *request, const struct problem *problem,
                      const struct device *device)
{
    for (size_t i = 0; request->suite && i < request->count; i++)
        if (request->assignments[i].device == device &&
            problem_equal(&request->assignments[i].plan.context.task.problem, problem))
            return true;
    return false;
}

/* Leaves out the kernels that are for other shapes, unless all are: their trials then say why. */
static bool narrow_to_shape(struct tuning_plan *plan, struct arena *arena, struct error *error)
{
    const struct kernel **meant =
        arena_array(arena, plan->kernel_count, sizeof(const struct kernel *), error);
    size_t count = 0;
    for (size_t i = 0; meant && i < plan->kernel_count; i++)
        if (kernel_is_meant_for(plan->kernels[i], &plan->context.task.problem,
                                &plan->context.facts))
            meant[count++] = plan->kernels[i];
    if (count > 0) {
        plan->kernels = meant;
        plan->kernel_count = count;
    }
    return meant != NULL;
}

/* Adds nothing if the device has no kernel for the problem. */
static bool assign(const struct request_reader *reader, const struct problem *problem,
                   const struct device *device, struct kernel_list *kernel_list,
                   struct bench_request *request, struct error *error)
{
    const struct kernel_selection *selection = &reader->selection;
    if (!kernel_list->kernels) {
        kernel_list->kernels =
            arena_array(&request->arena, selection->count, sizeof(const struct kernel *), error);
        if (!kernel_list->kernels)
            return false;
        kernel_list->count =
            kernel_selection_for(selection, device, problem->dtype, kernel_list->kernels);
    }
    if (kernel_list->count == 0 || is_repeat(request, problem, device))
        return true;
    if (!array_reserve(&request->assignments, request->count, error))
        return false;
    struct assignment *assignment = &request->assignments[request->count++];
    struct trial_context *context = &assignment->plan.context;
    *assignment =
        (struct assignment){device, reader->plan,
                            .narrow = selection->named || selection->overrides.count > 0 ||
                                      reader->plan.strategy->defaults_only};
    assignment->plan.kernels = kernel_list->kernels;
    assignment->plan.kernel_count = kernel_list->count;
    context->task.problem = *problem;
    if (!fields_conditions(reader->json, device, &context->task.conditions, error))
        return false;
    context->facts = device_facts(device, &context->task.conditions);
    if (!selection->named && !selection->together &&
        !narrow_to_shape(&assignment->plan, &request->arena, error))
        return false;
    /* A GPU's worker keeps a copy of the buffers in the host's memory, to check them. */
    const struct device *host = &reader->node->devices->items[0];
    return check_buffers(reader, &assignment->plan, device, error) &&
           (device == host || check_buffers(reader, &assignment->plan, host, error));
}

/* Says what would serve the problem: a kernel that did not load, or one for another device. */
static bool refuse_unserved(const struct request_reader *reader, const struct problem *problem,
                            struct error *error)
{
    const struct kernel_selection *selection = &reader->selection;
    const struct catalog *catalog = reader->catalog;
    char hint[sizeof error->message] = "GET /kernels lists what each does";
    if (selection->count == 0)
        text_copy(hint, sizeof hint, "add a kernel for this op, or name one in \"kernels\"");
    for (size_t i = 0; reader->device_count == 1 && i < selection->count; i++)
        if (selection->kernels[i]->device != reader->devices[0]->type->kind &&
            selection->kernels[i]->dtypes >> problem->dtype & 1)
            text_format(hint, sizeof hint, "%s needs \"device\": \"%s\"",
                        selection->kernels[i]->name,
                        device_kind_names[selection->kernels[i]->device]);
    for (size_t i = 0; !selection->named && i < catalog->fault_count; i++)
        if (catalog_op(catalog, catalog->faults[i].op, NULL) == problem->op)
            text_format(hint, sizeof hint, "one was not loaded: %s",
                        catalog->faults[i].error.message);
    return fail(error, ERROR_INVALID, selection->named ? "kernels" : "dtype",
                "none of the %s does %s %s on %s: %s",
                selection->named ? "kernels named" : "competing kernels", problem->op->name,
                type_info(problem->dtype)->name,
                reader->device_count > 1 ? "any device" : reader->devices[0]->name, hint);
}

static bool assign_all(const struct request_reader *reader, struct bench_request *request,
                       struct error *error)
{
    double problems = problem_grid_size(&reader->grid);
    double count = (double)request->count + problems * (double)reader->device_count;
    int64_t limit = reader->node->settings->max_problems;
    struct problem problem;
    if (count > (double)limit)
        return problem_grid_at(&reader->grid, 0, &problem, error) &&
               fail(error, ERROR_LIMIT, problem_grid_largest_field(&reader->grid, &problem),
                    "the lists multiply out to %.0f problems, and the limit for one job is %lld: "
                    "shorten them, or give \"shapes\"",
                    count, (long long)limit);
    struct kernel_list kernel_lists[MAX_DEVICES][DTYPE_COUNT] = {0};
    for (size_t i = 0; i < (size_t)problems; i++) {
        size_t before = request->count;
        if (!problem_grid_at(&reader->grid, i, &problem, error))
            return false;
        for (size_t d = 0; d < reader->device_count; d++)
            if (!assign(reader, &problem, reader->devices[d], &kernel_lists[d][problem.dtype],
                        request, error))
                return false;
        if (request->count == before && !request->suite)
            return refuse_unserved(reader, &problem, error);
    }
    return true;
}

static bool read_one(struct bench_request *request, const struct node *node, const cJSON *json,
                     struct error *error)
{
    const struct op *op = fields_op(request->catalog, json, bench_keys, error);
    struct request_reader reader = {.node = node,
                                    .catalog = request->catalog,
                                    .json = json,
                                    .selection.lenient = request->suite != NULL};
    const char *device = cJSON_GetStringValue(json_member(json, "device"));
    if (op && op->is_run_by_client &&
        (request->suite || (device && strcasecmp(device, "all") == 0)))
        return fail(error, ERROR_INVALID, "device",
                    "a client runs the trials of %s, on one device and in no suite", op->name);
    bool *together = &reader.selection.together;
    if (!op || !json_boolean(workloads_field(json, op, "together"), "together", together, error))
        return false;
    if (*together && request->suite)
        return fail(error, ERROR_INVALID, "together",
                    "a suite's problems are not one workload: leave out \"together\"");
    if (!*together && workloads_field(json, op, "weights"))
        return fail(error, ERROR_INVALID, "weights",
                    "\"weights\" are for one workload: add \"together\": true");
    return problem_grid_read(&reader.grid, op, json, (size_t)node->settings->max_problems,
                             &request->arena, error) &&
           read_devices(&reader, op, error) &&
           kernel_selection_read(&reader.selection, request->catalog, op, json, &request->arena,
                                 error) &&
           read_plan(&reader, request, error) && assign_all(&reader, request, error) &&
           (!*together ||
            workloads_form(request, json, (size_t)problem_grid_shape_count(&reader.grid), error));
}

static bool read_suite(struct bench_request *request, const struct node *node, const cJSON *json,
                       struct error *error)
{
    const char *name = "";
    if (!json_string(json_member(json, "suite"), "suite", &name, error) ||
        !(request->suite = catalog_suite(request->catalog, name, error)))
        return false;
    cJSON *parts = suite_request_expand(request->catalog, request->suite, json, error);
    bool ok = parts != NULL;
    for (const cJSON *part = json_first(parts); ok && part; part = json_next(parts, part))
        ok = read_one(request, node, part, error);
    cJSON_Delete(parts);
    if (!ok)
        return fail_at(error, "the suite %s", request->suite->name);
    return request->count > 0 ||
           fail(error, ERROR_INVALID, "suite",
                "the other fields leave nothing of the suite %s: GET /suites shows its requests",
                request->suite->name);
}

bool bench_request_read(struct bench_request *request, const struct node *node,
                        const struct catalog *catalog, const char *text, size_t length,
                        int64_t seed, struct error *error)
{
    *request =
        (struct bench_request){.catalog = catalog, .seed = seed, .wait = true, .stores = true};
    cJSON *json = json_parse_object(text, length, "the body", error);
    bool ok = json &&
              (json_member(json, "suite") ? read_suite : read_one)(request, node, json, error) &&
              shard_take(request, json_member(json, "shard"), error);
    cJSON_Delete(json);
    return ok;
}

bool bench_request_check(const struct bench_request *request, const atomic_bool *stop,
                         struct error *error)
{
    double until_s = clock_monotonic_s() + check_for_s;
    struct deadline deadline = {clock_monotonic_s() + longest_check_s, stop};
    size_t impossible = 0;
    for (size_t i = 0; i < request->count && (i == 0 || clock_monotonic_s() < until_s); i++) {
        if (tuning_plan_check(&request->assignments[i].plan, &deadline, error))
            continue;
        if (error->code != ERROR_NOT_FOUND)
            return false;
        impossible++;
    }
    /* If the request's own knobs are not the cause, its kernels are skipped with the reason. */
    if (impossible == 0 || impossible < request->count ||
        request->assignments[0].plan.overrides.count == 0)
        return true;
    error->code = ERROR_INVALID; /* the last check has left its message */
    text_copy(error->field, sizeof error->field,
              request->assignments[0].plan.overrides.items->only ? "configs" : "knobs");
    return false;
}

const struct op *bench_request_client_op(const struct bench_request *request)
{
    const struct op *op =
        request->count > 0 ? request->assignments->plan.context.task.problem.op : NULL;
    return op && op->is_run_by_client ? op : NULL;
}

void bench_request_free(struct bench_request *request)
{
    free(request->assignments);
    arena_free(&request->arena);
}
