#include "tuner/export/build.h"

#include <stdlib.h>

#include "tuner/export/command.h"
#include "tuner/export/sections.h"

#define AVX2 "defined __AVX2__ && defined __FMA__ && defined __BMI2__ && defined __F16C__"
#define AVX512 "defined __AVX512VL__ && defined __AVX512BW__ && defined __AVX512DQ__"

/* From the least CPU upwards. */
static const struct cpu_family targets[] = {
    {"x86-64", NULL},
    {"nehalem", "defined __SSE4_2__ && defined __POPCNT__"},
    {"sandybridge", "defined __AVX__"},
    {"haswell", AVX2},
    {"skylake-avx512", AVX512},
    {"cascadelake", AVX512 " && defined __AVX512VNNI__"},
    {"icelake-server", AVX512 " && defined __AVX512VBMI2__ && defined __GFNI__"},
    {"cooperlake", AVX512 " && defined __AVX512BF16__"},
    {"sapphirerapids", AVX512 " && defined __AVX512FP16__ && defined __AMX_TILE__"},
};

/* The limit on a compile is for one kernel, and a file may hold many. */
static const double parts_in_a_timeout = 4;

bool export_build_key(const struct bundle *bundle, const char *text, const struct device *device,
                      struct digest *key, struct error *error)
{
    digest_add(key, device->host->compiler.target.hex);
    digest_add(key, text);
    for (size_t i = 0; i < bundle->part_count; i++) {
        struct provenance provenance;
        if (!bundle_new_kernel(bundle, i))
            continue;
        if (!device_provenance(device, bundle->parts[i].candidate.kernel, &provenance, error))
            return false;
        digest_add(key, provenance.source);
        digest_add(key, provenance.libraries);
    }
    return true;
}

/* Each list of arguments ends with NULL, and so does `lists`. The caller frees build->unit. */
static bool compile(const struct bundle *bundle, const struct device *device,
                    const char *const *const *lists, const struct deadline *deadline,
                    struct build *build, struct error *error)
{
    struct unit *unit = &build->unit;
    size_t count = 2;
    for (size_t i = 0; lists[i]; i++)
        for (size_t j = 0; lists[i][j]; j++)
            count++;
    const char **word = unit->argv = arena_array(&unit->arena, count, sizeof *word, error);
    if (!word || !export_build_key(bundle, unit->text, device, &unit->key, error))
        return false;
    *word++ = device->host->compiler.program;
    for (size_t i = 0; lists[i]; i++)
        for (size_t j = 0; lists[i][j]; j++)
            *word++ = lists[i][j];
    digest_add_all(&unit->key, unit->argv + 1);
    struct builder builder = device->host->builder;
    builder.timeout_s *= 1 + (double)bundle->part_count / parts_in_a_timeout;
    return builder_run(&builder, build, 1, deadline, error) &&
           (build->status != BUILD_CUT ||
            fail(error, ERROR_UNAVAILABLE, NULL, "honed is stopping: ask again later"));
}

bool export_build(struct bundle *bundle, const char *text, const struct device *device,
                  const struct deadline *deadline, char *library, struct error *error)
{
    /* Without warnings, the start of the compiler's message is its first error. */
    static const char *const files[] = {"-w", "-o", UNIT_OUTPUT, "-xc", UNIT_INPUT, "-xnone", NULL};
    struct build build = {.unit.text = allocated(strdup(text), error)};
    struct command command;
    bool ok = build.unit.text && command_make(bundle, &command, error) &&
              compile(bundle, device,
                      (const char *const *const[]){command.before, files, command.after, NULL},
                      deadline, &build, error) &&
              (build.status == BUILD_DONE ||
               fail(error, ERROR_INVALID, "kernel",
                    "the exported file is not served, as it does not compile: %s", build.message));
    cache_path(device->host->builder.cache, &build.unit.key, library);
    unit_free(&build.unit);
    return ok;
}

static bool compiles_for(const struct bundle *bundle, size_t index, const struct cpu_family *target,
                         const struct command *command, const struct device *device,
                         const struct deadline *deadline, bool *compiles, struct error *error)
{
    char march[64];
    text_format(march, sizeof march, "-march=%s", target->name);
    const char *const own[] = {march,       "-Werror=implicit-function-declaration",
                               "-c",        "-o",
                               UNIT_OUTPUT, "-xc",
                               UNIT_INPUT,  "-xnone",
                               NULL};
    const char *before[COMMAND_MAX_BEFORE] = {0};
    for (size_t i = 0, kept = 0; command->before[i]; i++)
        if (strcmp(command->before[i], "-march=native") != 0)
            before[kept++] = command->before[i];
    struct build build = {.unit.text = bundle_part_alone(bundle, index, error)};
    bool ok =
        build.unit.text &&
        compile(bundle, device, (const char *const *const[]){before, own, command->after, NULL},
                deadline, &build, error);
    *compiles = build.status == BUILD_DONE;
    unit_free(&build.unit);
    return ok;
}

bool export_find_targets(struct bundle *bundle, const struct device *device,
                         const struct deadline *deadline, struct error *error)
{
    struct command command;
    if (!command_make(bundle, &command, error))
        return false;
    for (size_t i = 0; i < bundle->part_count; i++) {
        struct part *part = &bundle->parts[i];
        bool is_known = !part->candidate.kernel || !part->traits.names_instructions;
        for (size_t j = 0; !is_known && j < LENGTH(targets); j++) {
            if (!compiles_for(bundle, i, &targets[j], &command, device, deadline, &is_known, error))
                return false;
            part->target = is_known && targets[j].condition ? &targets[j] : NULL;
        }
    }
    return true;
}
