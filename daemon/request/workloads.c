#include "daemon/request/workloads.h"

#include <math.h>
#include <sys/param.h>

#include "tuner/base/json_read.h"
#include "tuner/catalog/checks.h"
#include "tuner/span/span_tuning.h"

static const double usual_budget_s = 60;

const cJSON *workloads_field(const cJSON *json, const struct op *op, const char *name)
{
    return op_has_variable(op, name) ? NULL : json_member(json, name);
}

bool workloads_share(const struct assignment *a, const struct assignment *b)
{
    const struct problem *x = &a->plan.context.task.problem, *y = &b->plan.context.task.problem;
    return a->device == b->device && x->dtype == y->dtype &&
           memcmp(x->options, y->options, sizeof x->options) == 0;
}

static bool read_weights(const cJSON *json, size_t count, double *weights, struct error *error)
{
    double total = 0;
    if (json_count(json) != count)
        return fail(error, ERROR_INVALID, "weights",
                    "\"weights\" must have a number for each of the %zu shapes, and has %zu", count,
                    json_count(json));
    for (const cJSON *item = json_first(json); item; item = json_next(json, item), weights++) {
        if (!json_real(item, "weights", 0, 1e30, weights, error))
            return false;
        total += *weights;
    }
    return total > 0 ||
           fail(error, ERROR_INVALID, "weights", "\"weights\" are all 0: give some shape a share");
}

static bool check_span(const struct problem *span, const struct tuning_plan *plan,
                       struct error *error)
{
    if (span->op->is_run_by_client || op_has_one_shape(span->op))
        return fail(error, ERROR_INVALID, "together",
                    "%s %s, so hone cannot try the shapes in between: leave out \"together\"",
                    span->op->name,
                    span->op->is_run_by_client ? "is run by a client" : "has data of one shape");
    for (size_t i = 0; i < plan->kernel_count; i++)
        if (span_takes_kernel(span, plan->kernels[i]))
            return true;
    return fail(error, ERROR_INVALID, "together",
                "%s is built for each shape, so it cannot serve %s: name another kernel, give it "
                "\"specialize\": \"fixed\", or leave out \"together\"",
                plan->kernels[0]->name, problem_label(span).text);
}

/* Forms the workload that begins with this assignment. Its shapes are in the request's order. */
static bool form_one(struct assignment *first, const struct assignment *end, const double *weights,
                     size_t shape_count, struct error *error)
{
    struct problem span = first->plan.context.task.problem;
    size_t count = 0;
    for (const struct assignment *each = first; each < end; each++) {
        if (workloads_share(first, each)) {
            problem_widen(&span, &each->plan.context.task.problem);
            count++;
        }
    }
    if (count > shape_count)
        return fail(error, ERROR_INVALID, "together",
                    "with \"together\", list each dtype and each value of an option only once");
    for (struct assignment *each = first; each < end; each++) {
        if (!workloads_share(first, each))
            continue;
        each->span = span;
        each->weight = weights ? *weights++ : (double)NAN;
    }
    return !problem_is_span(&span) || check_span(&span, &first->plan, error);
}

bool workloads_form(struct bench_request *request, const cJSON *json, size_t shape_count,
                    struct error *error)
{
    static const char *const foreign[] = {"by", "shard"};
    for (size_t i = 0; i < LENGTH(foreign); i++)
        if (json_member(json, foreign[i]))
            return fail(error, ERROR_INVALID, foreign[i],
                        "\"together\" gives one outcome for all the shapes: leave out \"%s\"",
                        foreign[i]);
    const cJSON *given =
        workloads_field(json, request->assignments->plan.context.task.problem.op, "weights");
    double *weights =
        given ? arena_array(&request->arena, shape_count, sizeof *weights, error) : NULL;
    if (given && (!weights || !read_weights(given, shape_count, weights, error)))
        return false;
    struct assignment *all = request->assignments, *end = all + request->count;
    for (struct assignment *each = all; each < end; each++)
        if (!each->span.op && !form_one(each, end, weights, shape_count, error))
            return false;
    /* Each device has the whole budget. A workload of one shape is tuned once for each time that it
     * is listed. */
    for (struct assignment *each = all; each < end; each++) {
        double problems = 0;
        for (const struct assignment *other = all; other < end; other++)
            problems += other->device == each->device;
        double budget_s = json_member(json, "budget_s") ? each->plan.budget_s : usual_budget_s;
        each->plan.budget_s =
            budget_s * (problem_is_span(&each->span) ? (double)shape_count : 1) / problems;
    }
    return true;
}
