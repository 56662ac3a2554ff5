#include "daemon/core/json_forms.h"

#include <math.h>

void wire_put_option(cJSON *object, const struct op_option *option, int64_t value)
{
    if (option->is_boolean)
        json_put_boolean(object, option->name, value);
    else
        json_put_integer(object, option->name, value);
}

cJSON *wire_problem(const struct problem *problem)
{
    const struct op *op = problem->op;
    cJSON *object = cJSON_CreateObject();
    json_put_string(object, "op", op->name);
    json_put_string(object, "dtype", type_info(problem->dtype)->name);
    for (size_t i = 0; i < op->dim_count; i++)
        json_put_integer(object, op->dims[i].name, problem->dims[i]);
    for (size_t i = 0; i < op->option_count; i++)
        if (problem->options[i] != op->options[i].fallback)
            wire_put_option(object, &op->options[i], problem->options[i]);
    return object;
}

static void put_cache(cJSON *object, const struct conditions *conditions)
{
    json_put_string(object, "cache", conditions->cold ? "cold" : "hot");
}

void wire_put_subject(cJSON *object, const struct subject *subject)
{
    json_put(object, "problem", wire_problem(&subject->problem));
    wire_put_span(object, &subject->problem);
    json_put_string(object, "device", subject->device->name);
    wire_put_conditions(object, subject);
}

void wire_put_span(cJSON *object, const struct problem *span)
{
    cJSON *dims = problem_is_span(span) ? json_put_object(object, "span") : NULL;
    for (size_t i = 0; dims && i < span->op->dim_count; i++) {
        cJSON *ends = json_put_list(dims, span->op->dims[i].name);
        json_put_integer(ends, NULL, problem_least(span, i));
        json_put_integer(ends, NULL, span->dims[i]);
    }
}

void wire_put_conditions(cJSON *object, const struct subject *subject)
{
    put_cache(object, &subject->conditions);
    if (subject->device->type->is_host)
        json_put_integer(object, "max_threads", subject->conditions.max_threads);
    else
        json_put_boolean(object, "transfers", subject->conditions.transfers);
}

cJSON *wire_request(const struct subject *subject, const struct devices *devices)
{
    cJSON *object = wire_problem(&subject->problem);
    struct conditions usual = device_conditions(subject->device);
    const struct problem *problem = &subject->problem;
    for (size_t i = 0; i < problem->op->dim_count; i++) {
        if (!problem->least[i])
            continue;
        cJSON_DeleteItemFromObjectCaseSensitive(object, problem->op->dims[i].name);
        cJSON *ends = json_put_list(object, problem->op->dims[i].name);
        json_put_integer(ends, NULL, problem->least[i]);
        json_put_integer(ends, NULL, problem->dims[i]);
    }
    if (problem_is_span(problem))
        json_put_boolean(object, "together", true);
    /* The request may be kept, and an op that has only the CPU may gain a kernel for a GPU. */
    if (subject->device != devices_default(devices) ||
        subject->device != devices_default_for(devices, subject->problem.op))
        json_put_string(object, "device", subject->device->name);
    if (subject->conditions.cold != usual.cold)
        put_cache(object, &subject->conditions);
    if (subject->conditions.max_threads != usual.max_threads)
        json_put_integer(object, "max_threads", subject->conditions.max_threads);
    if (subject->conditions.transfers)
        json_put_boolean(object, "transfers", true);
    return object;
}

void wire_put_rates(cJSON *object, const struct problem *problem, double time_us)
{
    time_us = problem_is_span(problem) ? (double)NAN : time_us; /* It is that of some one shape. */
    if (problem->op->metric)
        json_put_real(object, "metric",
                      problem->op->maximizes ? MAXIMIZED_SCALE / time_us : time_us);
    json_put_real(object, "gflops", problem_flops(problem) / time_us / 1e3);
    json_put_real(object, "gbytes_per_s", problem_bytes(problem) / time_us / 1e3);
}

void wire_put_time(cJSON *object, struct estimate time_us, size_t samples)
{
    json_put_real(object, "time_us", time_us.median);
    cJSON *interval = json_put_list(object, "ci_us");
    json_put_real(interval, NULL, time_us.low);
    json_put_real(interval, NULL, time_us.high);
    json_put_integer(object, "samples", (int64_t)samples);
}

cJSON *wire_provenance(const struct provenance *provenance)
{
    cJSON *object = cJSON_CreateObject();
    json_put_string(object, "source", provenance->source);
    json_put_string(object, "compiler", provenance->compiler);
    json_put_string(object, "libraries", provenance->libraries);
    json_put_string(object, "driver", provenance->driver);
    if (provenance->checks > 1) /* The first checks had no number. */
        json_put_integer(object, "checks", provenance->checks);
    return object;
}

cJSON *wire_timing(const char *kernel, bool library, const struct config *config,
                   struct estimate time_us, size_t samples, const struct problem *problem)
{
    cJSON *object = cJSON_CreateObject();
    json_put_string(object, "kernel", kernel);
    json_put_boolean(object, "library", library);
    json_put(object, "config", config_to_json(config));
    wire_put_time(object, time_us, samples);
    wire_put_rates(object, problem, time_us.median);
    return object;
}

static cJSON *finalist_timing(const struct finalist *finalist, const struct problem *problem)
{
    const struct kernel *kernel = finalist->candidate.kernel;
    return wire_timing(kernel->name, kernel->library, &finalist->candidate.config,
                       finalist->time_us, finalist->samples, problem);
}

cJSON *wire_timings(const struct finalist *const *list, size_t count, const struct problem *problem)
{
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < count; i++)
        json_put(array, NULL, finalist_timing(list[i], problem));
    return array;
}

void wire_put_roofline(cJSON *timing, double time_us, double roofline_us)
{
    json_put_real(timing, "roofline", roofline_us / time_us);
}

static cJSON *wire_finalist(const struct finalist *finalist, const struct problem *problem,
                            double roofline_us)
{
    if (!finalist)
        return cJSON_CreateNull();
    cJSON *object = finalist_timing(finalist, problem);
    wire_put_roofline(object, finalist->time_us.median, roofline_us);
    json_put_real(object, "speedup_vs_default", finalist->speedup_vs_default);
    json_put_real(object, "time_vs_best", finalist->vs_best.median);
    cJSON *interval = json_put_list(object, "ci_vs_best");
    json_put_real(interval, NULL, finalist->vs_best.low);
    json_put_real(interval, NULL, finalist->vs_best.high);
    return object;
}

cJSON *wire_result(const struct subject *subject, const struct outcome *outcome,
                   const char *const *by, double roofline_us)
{
    cJSON *object = cJSON_CreateObject();
    wire_put_subject(object, subject);
    json_put(object, "best", wire_finalist(outcome->best, &subject->problem, roofline_us));
    cJSON *kernels = json_put_list(object, "kernels"),
          *knobs = *by ? json_put_list(object, "by") : NULL;
    for (size_t i = 0; i < outcome->kernel_count; i++)
        json_put(kernels, NULL, wire_finalist(outcome->kernels[i], &subject->problem, roofline_us));
    for (; *by; by++)
        json_put_string(knobs, NULL, *by);
    cJSON *counts = json_put_object(object, "counts");
    for (size_t status = 0; status < TRIAL_STATUS_COUNT; status++)
        if (outcome->counts[status] > 0)
            json_put_integer(counts, trial_status_names[status], (int64_t)outcome->counts[status]);
    json_put_boolean(object, "noisy", outcome->noise != NULL);
    json_put_string(object, "noisy_reason", outcome->noise);
    json_put_string(object, "message", outcome->message);
    if (*outcome->advice)
        json_put_string(object, "advice", outcome->advice);
    json_put_real(object, "elapsed_s", outcome->elapsed_s);
    return object;
}
