#include "daemon/catalog/upload_check.h"

#include <math.h>
#include <stdlib.h>

#include "tuner/catalog/example_problem.h"
#include "tuner/toolchain/signature.h"

struct inspection {
    const struct device *device;
    const struct op *op;
    const struct kernel *kernel; /* NULL for the op's own code */
    struct build builds[DTYPE_COUNT];
    struct specimen specimens[DTYPE_COUNT];
    size_t count;
};

static bool build_all(struct inspection *inspection, const atomic_bool *stop, struct error *error)
{
    const struct host *host = inspection->device->host;
    bool has_work = false;
    for (size_t i = 0; i < inspection->count; i++)
        has_work |= !cache_has(host->builder.cache, &inspection->builds[i].unit.key);
    if (has_work && !gate_enter(host->gate, stop))
        return fail(error, ERROR_UNAVAILABLE, NULL, "honed is stopping: send it again later");
    bool ok = builder_run(&host->builder, inspection->builds, inspection->count,
                          &(struct deadline){INFINITY, stop}, error);
    if (has_work)
        gate_leave(host->gate);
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

static bool refuse(struct inspection *inspection, size_t index, struct error *error)
{
    const struct specimen *specimen = &inspection->specimens[index];
    const struct kernel *kernel = inspection->kernel;
    char *message = inspection->builds[index].message;
    bool others_pass = false;
    for (size_t i = 0; i < inspection->count; i++)
        others_pass |= inspection->builds[i].status == BUILD_DONE;
    drop_warnings(message);
    signature_explain(inspection->op, kernel, message);
    const char *field = kernel ? "source" : inspection->op->check ? "check" : "reference";
    return fail(error, ERROR_INVALID, field, "the %s of %s does not compile in %s%s%.200s%s: %s",
                field, kernel ? kernel->name : inspection->op->name,
                type_info(specimen->problem.dtype)->name,
                kernel && kernel->knob_count ? " with " : "",
                kernel ? config_label(&specimen->candidate.config).text : "",
                others_pass ? " (if it is not meant to, list those that it has in \"dtypes\")" : "",
                message);
}

static bool judge(struct inspection *inspection, const atomic_bool *stop, struct error *error)
{
    if (!build_all(inspection, stop, error))
        return false;
    for (size_t i = 0; i < inspection->count; i++) {
        if (inspection->builds[i].status == BUILD_FAILED)
            return refuse(inspection, i, error);
        if (inspection->builds[i].status != BUILD_DONE)
            return fail(error, ERROR_UNAVAILABLE, NULL, "honed is stopping: send it again later");
    }
    return true;
}

static struct inspection *inspection_create(const struct device *device, const struct op *op,
                                            const struct kernel *kernel, struct error *error)
{
    struct inspection *inspection = allocated(calloc(1, sizeof *inspection), error);
    if (inspection) {
        inspection->device = device;
        inspection->op = op;
        inspection->kernel = kernel;
    }
    return inspection;
}

static void inspection_free(struct inspection *inspection)
{
    for (size_t i = 0; inspection && i < inspection->count; i++)
        unit_free(&inspection->builds[i].unit);
    free(inspection);
}

bool inspect_op(const struct device *cpu, const struct op *op, const atomic_bool *stop,
                struct error *error)
{
    struct inspection *inspection = inspection_create(cpu, op, NULL, error);
    bool ok = inspection != NULL;
    for (enum type dtype = 0; ok && dtype < DTYPE_COUNT; dtype++) {
        if (!(op->dtypes >> dtype & 1))
            continue;
        struct problem *problem = &inspection->specimens[inspection->count].problem;
        *problem = problem_of(op, dtype);
        ok = device_unit(cpu, NULL, problem, &inspection->builds[inspection->count++].unit, error);
    }
    ok = ok && judge(inspection, stop, error);
    inspection_free(inspection);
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
static bool add_build(struct inspection *inspection, const struct facts *facts, struct error *error)
{
    const struct specimen *specimen = &inspection->specimens[inspection->count];
    const struct candidate *candidate = &specimen->candidate;
    struct unit *unit = &inspection->builds[inspection->count++].unit;
    struct launches launches;
    if (!device_unit(inspection->device, candidate, &specimen->problem, unit, error))
        return error->code == ERROR_UNAVAILABLE && blame("link", error);
    if (!candidate_work_bytes(candidate, &specimen->problem, facts, &(size_t){0}, error))
        return blame("work_bytes", error);
    if (candidate->kernel->launches.count == 0)
        return true;
    if (!candidate_launches(candidate, &specimen->problem, facts, &launches, error))
        return blame("launches", error);
    return signature_demand(unit, &specimen->problem, &launches, error);
}

/* What else `vet` finds may be due to the specimen's shape, and costs only a trial. */
static bool has_its_entries(const struct inspection *inspection, struct error *error)
{
    const struct device *device = inspection->device;
    const struct specimen *specimen = &inspection->specimens[0];
    char module[PATH_MAX];
    struct launches launches;
    cache_path(device->host->builder.cache, &inspection->builds[0].unit.key, module);
    return !device->type->vet ||
           device->type->vet(device, &specimen->candidate, &specimen->problem, module, &launches,
                             &(struct readings){0}, error) == FITNESS_FIT ||
           error->code != ERROR_UNKNOWN || blame("launches", error);
}

bool inspect_kernel(const struct device *device, const struct kernel *kernel,
                    const atomic_bool *stop, struct error *error)
{
    struct inspection *inspection = inspection_create(device, kernel->op, kernel, error);
    struct error why = {0};
    bool ok = inspection != NULL;
    for (enum type each = 0; ok && each < DTYPE_COUNT; each++)
        if (kernel->dtypes >> each & 1 &&
            specimen_find(kernel, each, &device->facts, &inspection->specimens[inspection->count],
                          *why.message ? &(struct error){0} : &why))
            ok = add_build(inspection, &device->facts, error);
    if (ok && inspection->count == 0)
        ok = fail(error, ERROR_INVALID, "constraints",
                  "no problem was found on which a config meets the constraints: %s", why.message);
    ok = ok && judge(inspection, stop, error) && has_its_entries(inspection, error);
    inspection_free(inspection);
    return ok;
}
