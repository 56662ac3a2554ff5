#include "tuner/device/device.h"

#include <strings.h>

#include "tuner/base/spelling.h"
#include "tuner/catalog/catalog.h"
#include "tuner/catalog/checks.h"
#include "tuner/catalog/kernel_space.h"
#include "tuner/device/dependencies.h"

static const struct device_type *const device_types[DEVICE_KIND_COUNT] = {
    [DEVICE_CPU] = &cpu_device_type,
    [DEVICE_CUDA] = &cuda_device_type,
};

void devices_note_absence(struct devices *devices, const char *name, const struct error *why)
{
    struct absence *absence = &devices->absent[devices->absent_count++];
    text_copy(absence->name, sizeof absence->name, name);
    absence->why = *why;
}

bool devices_find(struct devices *devices, const struct host *host, struct error *error)
{
    memset(devices, 0, sizeof *devices);
    for (enum device_kind kind = 0; kind < DEVICE_KIND_COUNT; kind++) {
        if (device_types[kind]->find(host, devices, error))
            continue;
        if (device_types[kind]->is_host)
            return false;
        devices_note_absence(devices, device_kind_names[kind], error);
    }
    return true;
}

bool host_confine(struct host *host, const struct devices *devices, const char *const *readable,
                  const char *const *secrets, struct error *error)
{
    struct readable *paths = &host->confinement.readable;
    const char *const programs[] = {host->worker_program, host->cuda_program,
                                    host->compiler.program, host->compiler.prefix,
                                    host->compiler.clang};
    while (*secrets)
        readable_add_secret(paths, *secrets++);
    readable_add_system(paths);
    for (size_t i = 0; i < LENGTH(programs); i++)
        readable_add(paths, programs[i]);
    for (const struct device *each = devices->items; each < devices->items + devices->count; each++)
        for (size_t i = 0; i < LENGTH(each->folders); i++)
            readable_add_search_path(paths, each->folders[i]);
    while (*readable)
        readable_add(paths, *readable++);
    host->confined = confinement_open(&host->confinement, host->builder.cache->folder, error);
    if (!host->confined)
        host->why_unconfined = *error;
    return host->confined || error->code == ERROR_UNAVAILABLE;
}

void devices_withdraw(struct devices *devices, size_t index, const struct error *why)
{
    struct device *device = &devices->items[index];
    devices_note_absence(devices, device->name, why);
    memmove(device, device + 1, (--devices->count - index) * sizeof *device);
}

void devices_free(struct devices *devices)
{
    arena_free(&devices->arena);
}

/* Whether the name is the kind's, or that of one of its devices. */
static bool is_of_kind(const char *name, const char *kind)
{
    size_t length = strlen(kind);
    return strncasecmp(name, kind, length) == 0 && (!name[length] || name[length] == ':');
}

const struct device *devices_named(const struct devices *devices, const char *name,
                                   struct error *error)
{
    struct spelling spelling = {.word = name};
    for (const struct device *each = devices->items; each < devices->items + devices->count;
         each++) {
        if (strcasecmp(each->name, name) == 0 ||
            strcasecmp(device_kind_names[each->type->kind], name) == 0)
            return each;
        spelling_offer(&spelling, each->name);
    }
    for (size_t i = 0; i < devices->absent_count; i++) {
        const struct absence *absence = &devices->absent[i];
        if (is_of_kind(name, absence->name) || is_of_kind(absence->name, name)) {
            error_set(error, ERROR_UNKNOWN, "device",
                      "the device \"%.64s\" is not there: %s. The choices are: %s", name,
                      absence->why.message, spelling.known);
            return NULL;
        }
    }
    spelling_error(error, &spelling, "device", "device");
    return NULL;
}

void devices_update_identity(const struct devices *devices, char identity[IDENTITY_SIZE])
{
    for (size_t i = 0; *identity && i < devices->count; i++)
        if (strcmp(devices->items[i].former_identity, identity) == 0)
            text_copy(identity, IDENTITY_SIZE, devices->items[i].identity);
}

const struct device *devices_default(const struct devices *devices)
{
    return &devices->items[devices->count > 1];
}

const struct device *devices_default_for(const struct devices *devices, const struct op *op)
{
    const struct device *usual = devices_default(devices), *chosen = usual;
    for (size_t i = 0; i < op->catalog->kernel_count; i++) {
        const struct kernel *kernel = op->catalog->kernels[i];
        if (kernel->op == op && kernel->device == usual->type->kind)
            return usual;
        if (kernel->op == op)
            chosen = &devices->items[0];
    }
    return chosen;
}

struct conditions device_conditions(const struct device *device)
{
    bool is_host = device->type->is_host;
    return (struct conditions){.cold = !is_host,
                               .max_threads = is_host ? device->facts.of[FACT_CORES] : 0};
}

struct facts device_facts(const struct device *device, const struct conditions *conditions)
{
    struct facts facts = device->facts;
    if (device->type->is_host)
        facts.of[FACT_CORES] = conditions->max_threads;
    return facts;
}

bool device_reference(const struct device *device, const struct problem *problem,
                      struct candidate *reference, struct error *error)
{
    const struct op *op = problem->op;
    const struct kernel *kernel = op->check ? NULL : op->reference_kernel;
    reference->kernel = NULL;
    if (!kernel)
        return !op_trusts_default(op) ||
               fail(error, ERROR_INVALID, "op",
                    "%s has no reference, and its kernel %s is not loaded", op->name,
                    op->general ? op->general : "");
    if (kernel->device != DEVICE_CPU && kernel->device != device->type->kind)
        return fail(error, ERROR_INVALID, "op",
                    "%s has no reference, and %s cannot run on %s to stand in for one", op->name,
                    kernel->name, device->name);
    struct kernel_space *space = kernel_space_create(
        kernel, problem, kernel->device == DEVICE_CPU ? &device->host->cpu_facts : &device->facts,
        NULL, error);
    if (!space) {
        error->code = error->code == ERROR_SYSTEM ? ERROR_SYSTEM : ERROR_INVALID;
        return fail_at(error, "%s has no default config to check against", kernel->name);
    }
    kernel_space_candidate(space, &space->default_point, reference);
    kernel_space_free(space);
    return true;
}

static bool is_installed(const struct device *device, const struct kernel *kernel,
                         struct error *error)
{
    return !kernel->toolchain->is_installed ||
           kernel->toolchain->is_installed(&device->target, kernel, error);
}

bool device_unit(const struct device *device, const struct candidate *candidate,
                 const struct problem *problem, struct unit *unit, struct error *error)
{
    struct unit_source source = {&device->target, candidate, .problem = problem};
    struct candidate reference = {0};
    struct dependencies dependencies;
    size_t work_bytes = 0;
    *unit = (struct unit){0};
    if (!candidate && !device_reference(device, problem, &reference, error))
        return false;
    source.candidate = reference.kernel ? &reference : candidate;
    const struct kernel *kernel = source.candidate ? source.candidate->kernel : NULL;
    if (reference.kernel && kernel->device == DEVICE_CPU) {
        source.reference_work_bytes = &work_bytes;
        if (!is_installed(device, kernel, error) ||
            !candidate_work_bytes(&reference, problem, &device->host->cpu_facts, &work_bytes,
                                  error) ||
            !entry_reference_unit(source, unit, error))
            return false;
    } else if ((kernel && !device_can_run(device, kernel, error)) ||
               !(unit->text = toolchain_text(source.candidate, problem, error)) ||
               !toolchain_set_command(kernel ? kernel->toolchain : &cc_toolchain, source, unit,
                                      error)) {
        return false;
    }
    if (!dependencies_find(&dependencies, device, problem->op, kernel, error))
        return false;
    digest_add(&unit->key, dependencies.headers.hex);
    digest_add(&unit->key, dependencies.libraries);
    return true;
}

bool device_can_run(const struct device *device, const struct kernel *kernel, struct error *error)
{
    if (kernel->device != device->type->kind)
        return fail(error, ERROR_UNAVAILABLE, NULL, "%s is a %s kernel, and cannot run on %s",
                    kernel->name, device_kind_names[kernel->device], device->name);
    if (kernel->op->is_run_by_client)
        return true;
    if (!is_installed(device, kernel, error))
        return false;
    char paths[LIBRARY_FORMS][PATH_MAX];
    const char *name = NULL;
    for (size_t i = 0; kernel->library && (name = kernel_library(kernel, i)); i++)
        if (!compiler_find_library(&device->host->compiler, kernel, device->target.host_flags, name,
                                   paths))
            return fail(error, ERROR_UNAVAILABLE, NULL,
                        "the library %s is not installed, or its development package is not", name);
    return true;
}

bool device_provenance(const struct device *device, const struct kernel *kernel,
                       struct provenance *provenance, struct error *error)
{
    struct dependencies own, of_op;
    struct digest source = kernel->digest;
    *provenance = (struct provenance){.checks = CHECKS_VERSION};
    if (kernel->op->is_run_by_client) {
        text_copy(provenance->source, sizeof provenance->source, source.hex);
        text_copy(provenance->driver, sizeof provenance->driver, device->driver);
        return device_can_run(device, kernel, error);
    }
    if (!device_can_run(device, kernel, error) ||
        !dependencies_find(&own, device, kernel->op, kernel, error) ||
        !dependencies_find(&of_op, device, kernel->op, NULL, error))
        return false;
    if (*own.headers.hex || *of_op.headers.hex)
        digest_add_all(&source, (const char *const[]){own.headers.hex, of_op.headers.hex, NULL});
    if (op_trusts_default(kernel->op) && kernel->op->reference_kernel)
        digest_add(&source, kernel->op->reference_kernel->digest.hex);
    text_copy(provenance->source, sizeof provenance->source, source.hex);
    text_copy(provenance->libraries, sizeof provenance->libraries, own.libraries);
    kernel->toolchain->version(&device->target, kernel, provenance->compiler);
    text_copy(provenance->driver, sizeof provenance->driver, device->driver);
    return true;
}

const char *provenance_change(const struct provenance *then, const struct provenance *now)
{
    if (strcmp(then->source, now->source) != 0)
        return "the kernel's source changed";
    if (strcmp(then->compiler, now->compiler) != 0)
        return "the compiler changed";
    if (strcmp(then->libraries, now->libraries) != 0)
        return "a library changed";
    if (strcmp(then->driver, now->driver) != 0)
        return "the driver or the power limit changed";
    return then->checks < now->checks ? "it passed only the checks of an earlier release" : NULL;
}
