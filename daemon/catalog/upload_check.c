#include "daemon/catalog/upload_check.h"

#include <math.h>
#include <stdlib.h>

#include "tuner/catalog/example_problem.h"
#include "tuner/toolchain/signature.h"

struct upload_check {
    const struct device *device;
    const struct op *op;
    const struct kernel *kernel; /* NULL for the op's own code */
    struct build builds[DTYPE_COUNT];
    struct example_problem specimens[DTYPE_COUNT];
    size_t count;
};

static bool build_all(struct upload_check *upload_check, const atomic_bool *stop,
                      struct error *error)
{
    const struct host *host = upload_check->device->host;
    bool has_work = false;
    for (size_t i = 0; i < upload_check->count; i++)
        has_work |= !cache_has(host->builder.cache, &upload_check->builds[i].unit.key);
    if (has_work && !cpu_lock_enter(host->cpu_lock, stop))
        return fail(error, ERROR_UNAVAILABLE, NULL, "honed is stopping: send it again later");
    bool ok = builder_run(&host->builder, upload_check->builds, upload_check->count,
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
        line = strstr(message, "error:");
    while (line && line > message && line[-1] != '\n')
        line--;
    if (line)
        memmove(message, line, strlen(line) + 1);
}

static bool refuse(struct upload_check *upload_check, size_t index, struct error *error)
{
    const struct example_problem *example_problem = &upload_check->specimens[index];
    const struct kernel *kernel = upload_check->kernel;
    char *message = upload_check->builds[index].message;
    bool others_pass = false;
    for (size_t i = 0; i < upload_check->count; i++)
        others_pass |= upload_check->builds[i].status == BUILD_DONE;
    drop_warnings(message);
    signature_explain(upload_check->op, kernel, message);
    const char *field = kernel ? "source" : upload_check->op->check ? "check" : "reference";
    return fail(error, ERROR_INVALID, field, "the %s of %s does not compile in %s%s%.200s%s: %s",
                field, kernel ? kernel->name : upload_check->op->name,
                type_info(example_problem->problem.dtype)->name,
                kernel && kernel->knob_count ? " with " : "",
                kernel ? config_label(&example_problem->candidate.config).text : "",
                others_pass ? " (if it is not meant to, list those that it has in \"dtypes\")" : "",
                message);
}

static bool judge(struct upload_check *upload_check, const atomic_bool *stop, struct error *error)
{
    if (!build_all(upload_check, stop, error))
        return false;
    for (size_t i = 0; i < upload_check->count; i++) {
        if (upload_check->builds[i].status == BUILD_FAILED)
            return refuse(upload_check, i, error);
        if (upload_check->builds[i].status != BUILD_DONE)
            return fail(error, ERROR_UNAVAILABLE, NULL, "honed is stopping: send it again later");
    }
    return true;
}

static struct upload_check *upload_check_create(const struct device *device, const struct op *op,
                                                const struct kernel *kernel, struct error *error)
{
    struct upload_check *upload_check = allocated(calloc(1, sizeof *upload_check), error);
    if (upload_check) {
        upload_check->device = device;
        upload_check->op = op;
        upload_check->kernel = kernel;
    }
    return upload_check;
}

static void upload_check_free(struct upload_check *upload_check)
{
    for (size_t i = 0; upload_check && i < upload_check->count; i++)
        unit_free(&upload_check->builds[i].unit);
    free(upload_check);
}

bool inspect_op(const struct device *cpu, const struct op *op, const atomic_bool *stop,
                struct error *error)
{
    struct upload_check *upload_check = upload_check_create(cpu, op, NULL, error);
    bool ok = upload_check != NULL;
    for (enum type dtype = 0; ok && dtype < DTYPE_COUNT; dtype++) {
        if (!(op->dtypes >> dtype & 1))
            continue;
        struct problem *problem = &upload_check->specimens[upload_check->count].problem;
        *problem = problem_of(op, dtype);
        ok = device_unit(cpu, NULL, problem, &upload_check->builds[upload_check->count++].unit,
                         error);
    }
    ok = ok && judge(upload_check, stop, error);
    upload_check_free(upload_check);
    if (!ok || !op->check)
        return ok;
    struct op unchecked = *op; /* exported source still needs its reference */
    unchecked.check = NULL;
    return inspect_op(cpu, &unchecked, stop, error);
}

static bool blame(const char *field, struct error *error)
{
    error->code = ERROR_INVALID;
    text_copy(error->field, sizeof error->field, field);
    return false;
}

/* Takes the next of the specimens. */
static bool add_build(struct upload_check *upload_check, const struct facts *facts,
                      struct error *error)
{
    const struct example_problem *example_problem = &upload_check->specimens[upload_check->count];
    const struct candidate *candidate = &example_problem->candidate;
    struct unit *unit = &upload_check->builds[upload_check->count++].unit;
    struct launches launches;
    if (!device_unit(upload_check->device, candidate, &example_problem->problem, unit, error))
        return error->code == ERROR_UNAVAILABLE && blame("link", error);
    if (!candidate_work_bytes(candidate, &example_problem->problem, facts, &(size_t){0}, error))
        return blame("work_bytes", error);
    if (candidate->kernel->launches.count == 0)
        return true;
    if (!candidate_launches(candidate, &example_problem->problem, facts, &launches, error))
        return blame("launches", error);
    return signature_assert_launches(unit, &example_problem->problem, &launches, error);
}

/* What else `check_launches` finds may be due to the specimen's shape, and costs only a trial. */
static bool has_its_entries(const struct upload_check *upload_check, struct error *error)
{
    const struct device *device = upload_check->device;
    const struct example_problem *example_problem = &upload_check->specimens[0];
    char module[PATH_MAX];
    struct launches launches;
    cache_path(device->host->builder.cache, &upload_check->builds[0].unit.key, module);
    return !device->type->check_launches ||
           device->type->check_launches(device, &example_problem->candidate,
                                        &example_problem->problem, module, &launches,
                                        &(struct readings){0}, error) == LAUNCH_OK ||
           error->code != ERROR_UNKNOWN || blame("launches", error);
}

bool inspect_kernel(const struct device *device, const struct kernel *kernel,
                    const atomic_bool *stop, struct error *error)
{
    struct upload_check *upload_check = upload_check_create(device, kernel->op, kernel, error);
    struct error why = {0};
    bool ok = upload_check != NULL;
    for (enum type each = 0; ok && each < DTYPE_COUNT; each++)
        if (kernel->dtypes >> each & 1 &&
            example_problem_find(kernel, each, &device->facts,
                                 &upload_check->specimens[upload_check->count],
                                 *why.message ? &(struct error){0} : &why))
            ok = add_build(upload_check, &device->facts, error);
    if (ok && upload_check->count == 0)
        ok = fail(error, ERROR_INVALID, "constraints",
                  "no problem was found on which a config meets the constraints: %s", why.message);
    ok = ok && judge(upload_check, stop, error) && has_its_entries(upload_check, error);
    upload_check_free(upload_check);
    return ok;
}
