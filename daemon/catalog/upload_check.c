#include "daemon/catalog/upload_check.h"

#include <math.h>

#include "tuner/catalog/example_problem.h"
#include "tuner/toolchain/signature.h"

struct upload_check {
    const struct device *device;
    const struct op *op;
    const struct kernel *kernel; /* NULL for the op's own code */
    struct build builds[DTYPE_COUNT];
    struct example_problem examples[DTYPE_COUNT];
    size_t count;
};

static bool build_all(struct upload_check *check, const atomic_bool *stop, struct error *error)
{
    const struct host *host = check->device->host;
    bool has_work = false;
    for (size_t i = 0; i < check->count; i++)
        has_work |= !cache_has(host->builder.cache, &check->builds[i].unit.key);
    if (has_work && !cpu_lock_enter(host->cpu_lock, stop))
        return fail(error, ERROR_UNAVAILABLE, NULL, "honed is stopping: send it again later");
    bool ok = builder_run(&host->builder, check->builds, check->count,
                          &(struct deadline){INFINITY, stop}, error);
    if (has_work)
        cpu_lock_leave(host->cpu_lock);
    return ok;
}

/* An error holds less than a compiler may say, so the warnings before the first error must go. The
 * linker's own lines do not have that word. */
static void drop_warnings(char *message)
{
    const char *line = strstr(message, "ld: ");
    if (!line || !strstr(line, "collect2: error:"))
        line = strstr(message, "\nError: ") ? NULL : strstr(message, "error:");
    while (line && line > message && line[-1] != '\n')
        line--;
    if (line)
        memmove(message, line, strlen(line) + 1);
}

static bool refuse(struct upload_check *check, size_t index, struct error *error)
{
    const struct example_problem *example = &check->examples[index];
    const struct kernel *kernel = check->kernel;
    char *message = check->builds[index].message;
    bool others_pass = false;
    for (size_t i = 0; i < check->count; i++)
        others_pass |= check->builds[i].status == BUILD_DONE;
    drop_warnings(message);
    signature_explain(check->op, kernel, message);
    const char *field = kernel ? "source" : check->op->check ? "check" : "reference";
    return fail(error, ERROR_INVALID, field, "the %s of %s does not compile in %s%s%.200s%s: %s",
                field, kernel ? kernel->name : check->op->name,
                type_info(example->problem.dtype)->name,
                kernel && kernel->knob_count ? " with " : "",
                kernel ? config_label(&example->candidate.config).text : "",
                others_pass ? " (if it is not meant to, list those that it has in \"dtypes\")" : "",
                message);
}

static bool check_builds(struct upload_check *check, const atomic_bool *stop, struct error *error)
{
    if (!build_all(check, stop, error))
        return false;
    for (size_t i = 0; i < check->count; i++) {
        if (check->builds[i].status == BUILD_FAILED)
            return refuse(check, i, error);
        if (check->builds[i].status != BUILD_DONE)
            return fail(error, ERROR_UNAVAILABLE, NULL, "honed is stopping: send it again later");
    }
    return true;
}

static void free_builds(struct upload_check *check)
{
    for (size_t i = 0; i < check->count; i++)
        unit_free(&check->builds[i].unit);
}

bool upload_check_op(const struct device *cpu, const struct op *op, const atomic_bool *stop,
                     struct error *error)
{
    struct upload_check check = {.device = cpu, .op = op};
    bool ok = true;
    if (op_trusts_default(op)) /* Its kernels are built as they come. */
        return true;
    for (enum type dtype = 0; ok && dtype < DTYPE_COUNT; dtype++) {
        if (!(op->dtypes >> dtype & 1))
            continue;
        struct problem *problem = &check.examples[check.count].problem;
        *problem = problem_of(op, dtype);
        for (size_t i = 0; i < op->dim_count; i++)
            problem->dims[i] = 1;
        ok = device_unit(cpu, NULL, problem, &check.builds[check.count++].unit, error);
    }
    ok = ok && check_builds(&check, stop, error);
    free_builds(&check);
    if (!ok || !op->check || !op->reference)
        return ok;
    struct op unchecked = *op; /* exported source still needs its reference */
    unchecked.check = NULL;
    return upload_check_op(cpu, &unchecked, stop, error);
}

static bool blame(const char *field, struct error *error)
{
    error->code = ERROR_INVALID;
    text_copy(error->field, sizeof error->field, field);
    return false;
}

/* Takes the next of the examples. */
static bool add_build(struct upload_check *check, const struct facts *facts, struct error *error)
{
    const struct example_problem *example = &check->examples[check->count];
    const struct candidate *candidate = &example->candidate;
    struct unit *unit = &check->builds[check->count++].unit;
    struct launches launches;
    if (!device_unit(check->device, candidate, &example->problem, unit, error))
        return error->code == ERROR_UNAVAILABLE && blame("link", error);
    if (!candidate_work_bytes(candidate, &example->problem, facts, &(size_t){0}, error))
        return blame("work_bytes", error);
    if (candidate->kernel->launches.count == 0)
        return true;
    if (!candidate_launches(candidate, &example->problem, facts, &launches, error))
        return blame("launches", error);
    return signature_assert_launches(unit, &example->problem, &launches, error);
}

/* What else `check_launches` finds may be due to the example's shape, and costs only a trial. */
static bool has_its_entries(const struct upload_check *check, struct error *error)
{
    const struct device *device = check->device;
    const struct example_problem *example = &check->examples[0];
    char module[PATH_MAX];
    struct launches launches;
    cache_path(device->host->builder.cache, &check->builds[0].unit.key, module);
    return !device->type->check_launches ||
           device->type->check_launches(device, &example->candidate, &example->problem, module,
                                        &launches, &(struct readings){0}, error) == LAUNCH_OK ||
           error->code != ERROR_UNKNOWN || blame("launches", error);
}

bool upload_check_kernel(const struct device *device, const struct kernel *kernel,
                         const atomic_bool *stop, struct error *error)
{
    struct upload_check check = {.device = device, .op = kernel->op, .kernel = kernel};
    struct error why = {0};
    bool ok = true;
    for (enum type each = 0; ok && each < DTYPE_COUNT; each++)
        if (kernel->dtypes >> each & 1 &&
            example_problem_find(kernel, each, &device->facts, &check.examples[check.count],
                                 *why.message ? &(struct error){0} : &why))
            ok = add_build(&check, &device->facts, error);
    if (ok && check.count == 0)
        ok = fail(error, ERROR_INVALID, "constraints",
                  "no problem was found on which a config meets the constraints: %s", why.message);
    ok = ok && check_builds(&check, stop, error) && has_its_entries(&check, error);
    free_builds(&check);
    return ok;
}
